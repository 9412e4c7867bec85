; A little of everything, for the mutation test. The kernel stores 9 in the second int of its buffer.
target datalayout = "e-i64:64-v24:32-v96:128-G1"
target triple = "spir64"

%struct.S = type { i8, %struct.T, <3 x float> }
%struct.T = type <{ i16, [2 x i32] }>

@table = addrspace(2) constant [2 x i32] [i32 4, i32 9], align 4, !dbg !10
@second = internal addrspace(2) constant { ptr addrspace(2), [2 x i8], <2 x i16> } { ptr addrspace(2) getelementptr inbounds ([2 x i32], ptr addrspace(2) @table, i64 0, i64 1), [2 x i8] c"a\00", <2 x i16> splat (i16 3) }
@k.tile = internal addrspace(3) global [4 x <4 x i32>] undef, align 16

define internal spir_func { i32, i1 } @"odd name"(ptr byval(%struct.S) align 16 %s, i32 noundef %n) #0 {
start:
  %at = getelementptr inbounds nuw %struct.S, ptr %s, i32 0, i32 1, i32 1, i32 %n
  %bits = load i24, ptr %at, align 1
  %wide = sext i24 %bits to i128
  %quotient = sdiv exact i128 %wide, 7
  %less = icmp slt i128 %quotient, %wide
  %float = sitofp i128 %quotient to float
  %root = call nnan float @llvm.sqrt.f32(float %float)
  %class = call i1 @llvm.is.fpclass.f32(float %root, i32 3)
  %back = fptosi float %root to i32
  %turned = call i32 @llvm.fshl.i32(i32 %back, i32 %n, i32 3)
  %swapped = call i32 @llvm.bswap.i32(i32 %turned)
  %least = call i32 @_Z3minii(i32 %swapped, i32 %n)
  store i24 %bits, ptr %at, align 1
  %sum = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %least, i32 %n)
  %pair = insertvalue { i32, i1 } %sum, i1 %less, 1
  ret { i32, i1 } %pair
}

define spir_kernel void @k(ptr addrspace(1) %0) !dbg !1 !kernel_arg_name !12 !reqd_work_group_size !13 !vec_type_hint !14 {
  %2 = alloca %struct.S, align 16
  call void @llvm.lifetime.start.p0(i64 32, ptr %2)
    #dbg_declare(ptr %2, !5, !DIExpression(), !9)
  call void @llvm.memset.p0.i64(ptr align 16 %2, i8 0, i64 32, i1 false), !dbg !9
  %3 = call spir_func { i32, i1 } @"odd name"(ptr byval(%struct.S) %2, i32 1), !dbg !9
  %4 = extractvalue { i32, i1 } %3, 0
  %5 = load <4 x i32>, ptr addrspace(3) @k.tile, align 16
  %6 = extractelement <4 x i32> %5, i32 %4
  %7 = cmpxchg ptr addrspace(1) %0, i32 1, i32 %6 seq_cst seq_cst, align 4
  switch i32 %6, label %8 [
    i32 1, label %13
  ]

8:                                                ; preds = %1
  %9 = load ptr addrspace(2), ptr addrspace(2) @second, align 8
  %10 = load i32, ptr addrspace(2) %9, align 4
  %11 = bitcast i32 %10 to <4 x i8>
  %12 = shufflevector <4 x i8> %11, <4 x i8> poison, <2 x i32> <i32 0, i32 poison>
  br i1 true, label %13, label %8

13:
  %14 = phi i32 [ 0, %1 ], [ %10, %8 ]
  %15 = load <4 x i32>, ptr addrspace(1) %0, align 16
  %16 = insertelement <4 x i32> %15, i32 %14, i64 1
  store <4 x i32> %16, ptr addrspace(1) %0, align 16
  ret void, !dbg !9
}

declare i32 @_Z3minii(i32, i32)
attributes #0 = { convergent "frame-pointer"="all" }

!0 = !DIFile(filename: "k.cl", directory: ".")
!1 = distinct !DISubprogram(name: "k", scope: !0, file: !0, line: 1, type: !2)
!2 = !DISubroutineType(types: !3)
!3 = !{null, !4}
!4 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !6, size: 64, dwarfAddressSpace: 1)
!5 = !DILocalVariable(name: "s", scope: !8, file: !0, line: 2, type: !6)
!6 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "S", size: 256, elements: !15)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = distinct !DILexicalBlock(scope: !1, file: !0, line: 2, column: 3)
!9 = !DILocation(line: 2, column: 5, scope: !8)
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "table", file: !0, line: 1, type: !17)
!12 = !{!"p"}
!13 = !{i32 1, i32 1, i32 1}
!14 = !{<4 x i32> poison, i32 0}
!15 = !{!16}
!16 = !DIDerivedType(tag: DW_TAG_member, name: "next", baseType: !4, size: 64, offset: 0)
!17 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 64, elements: !18)
!18 = !{!19}
!19 = !DISubrange(count: 2)
