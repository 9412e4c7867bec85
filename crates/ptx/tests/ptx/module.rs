use warptape_ir::{Op, ParamKind, Space, Type};
use warptape_launch::Arg;
use warptape_ptx::{ParamInfo, Ptx, demangle};

use crate::{HEAD, lower, parse};

const PARAMS: &str = "
.shared .align 4 .b8 common[100];
.shared .b8 unused[1000];
.extern .shared .align 16 .b8 dynamic[];
.func helper() { .reg .b32 r; mov.u32 r, common; mov.u32 r, dynamic; }
.entry _Z4scanIfEvcPKT_4PairPvm(.param .u8 a, .param .u64 .ptr .global .align 1 b, .param .align 4 .b8 c[12],
                                .param .u64 d, .param .u64 e) .reqntid 32, 4
{
    .shared .b8 own[28];
    .loc 1 2 0
    call helper;
}
.file 1 \"scan.cu\"";

#[test]
fn a_kernel_is_listed_with_its_layout() {
    let ptx = parse(PARAMS);
    let [kernel] = ptx.kernels() else { panic!() };
    let layout =
        [(0, 1), (8, 8), (16, 12), (32, 8), (40, 8)].map(|(offset, size)| ParamInfo { offset, size });
    assert_eq!((&*kernel.name, &kernel.params[..], kernel.param_bytes), ("scan<float>", &layout[..], 48));
    assert_eq!((kernel.static_shared_bytes, kernel.required_threads), (128, Some([32, 4, 1])));
    assert_eq!((ptx.target(), ptx.files()), (80, vec!["scan.cu"]));
}

#[test]
fn parameters_get_their_names_and_types_back() {
    let source = "// scan(int wrong)\r\ntemplate <class T> __global__ void __launch_bounds__(128) scan(char tag,\r\n\
                  const T in[], // a, b\r\n Pair<int, int>, void *__restrict__ out, size_t n = f(1, 2)) {}";
    let module = lower(&parse(PARAMS), source);
    let params = &module.kernels[0].params;
    let spelled: Vec<_> = params.iter().map(|param| format!("{} {}", param.type_name, param.name)).collect();
    assert_eq!(spelled, ["char tag", "float* in", "Pair c", "void* out", "unsigned long n"]);
    assert!(
        matches!(params[1].kind, ParamKind::Pointer { element, is_const: true, .. } if element.size == 4)
    );
    assert_eq!(params[4].kind, ParamKind::Scalars { ty: Type::I64, count: 1, size: 8 });
}

#[test]
fn use_tells_pointers_from_numbers() {
    let ptx = parse(
        ".entry k(.param .u64 k_param_0, .param .u64 k_param_1) {
            .reg .b64 %rd<4>; .reg .b32 %r;
            ld.param.u64 %rd0, [k_param_0]; ld.param.u64 %rd1, [k_param_1];
            cvta.to.global.u64 %rd2, %rd1; add.s64 %rd3, %rd0, %rd2;
            cvt.rn.f32.u64 %r, %rd0; st.global.b32 [%rd3], %r;
        }",
    );
    let module = lower(&ptx, "");
    let [number, pointer] = &module.kernels[0].params[..] else { panic!() };
    assert!(matches!(number.kind, ParamKind::Scalars { .. }) && pointer.name == "param_1");
    assert!(
        matches!(pointer.kind, ParamKind::Pointer { element, .. } if element.scalar.unwrap().ty == Type::F32)
    );

    let bind = |words: &[u64]| {
        let block: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        ptx.kernels()[0].bind(&module.kernels[0], &block, |at| (at == 7).then_some(Arg::Local { size: at }))
    };
    let bytes = |word: u64| Arg::Bytes(word.to_le_bytes().into());
    assert_eq!(bind(&[7, 7]).unwrap(), [bytes(7), Arg::Local { size: 7 }]);
    assert_eq!(bind(&[0, 0]).unwrap(), [bytes(0), Arg::Null]);
    assert_eq!(bind(&[0, 9]).unwrap()[1], bytes(9));
    assert_eq!(
        bind(&[0]).unwrap_err().to_string(),
        "the kernel takes 16 bytes of parameters, and was given 8"
    );
}

#[test]
fn variables_have_their_initial_bytes_and_pointers() {
    let ptx = parse(
        ".extern .global .b32 foreign; .global .texref picture; .shared .b32 tile;
         .const .align 8 .u16 _ZN2ns5tableE[2][2] = {{1}, {0x302}};
         .global .attribute(.managed) .u64 links[] = {0, generic(_ZN2ns5tableE) + 2};",
    );
    let [table, links] = ptx.variables() else { panic!() };
    assert_eq!((&*table.name, table.space, table.size, table.align), ("table", Space::Constant, 8, 8));
    assert_eq!(*table.initial, [1, 0, 0, 0, 2, 3]);
    assert_eq!(
        (links.size, links.is_managed, &links.pointers[..], links.initial[8]),
        (16, true, &[(8, 0)][..], 2)
    );
    assert_eq!(ptx.textures(), ["picture"]);
}

#[test]
fn names_are_demangled() {
    assert_eq!(demangle("_ZN31_INTERNAL_43166596_4_a_cu_table9atomicAddEPff"), "atomicAdd");
    assert_eq!(demangle("_ZN12_GLOBAL__N_11kEv"), "k");
    assert_eq!([demangle("f"), demangle("_Zbroken")], ["f", "_Zbroken"]);
}

#[test]
fn saved_text_reads_like_clean_text() {
    let clean = format!("{HEAD}{PARAMS}");
    let shown = |text: &str| {
        lower(&Ptx::parse("", text).unwrap(), "").functions.values().map(|f| f.blocks.len()).sum::<usize>()
    };
    for text in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " "),
        clean.replace('\n', " // old Mac\r"),
        format!("{clean}\0\0"),
    ] {
        assert_eq!(shown(&text), shown(&clean));
    }
}

#[test]
fn sites_keep_the_instruction_and_the_users_lines() {
    let ptx = parse(
        ".entry k() {
         .loc 1 7 0
         membar.cta;
         .loc 1 8 3
         .loc 2 50 1, function_name name, inlined_at 1 8 3
         membar.gl;
         .loc 1 3 5, function_name name+4, inlined_at 2 50 1
         membar.sys;
         .loc 2 9 9 // atomic.h:9:9 @[ k.cu:4:2 @[ k.cu:11:15 ] ]
         fence.sc.cta;
         .loc 1 0 0
         fence.sc.gpu;
         }
         .file 1 \"/src/k.cu\" .file 2 \"/opt/cuda/bin/../include/atomic.h\"
         .section .debug_str { name: .b8 111,110,101,0,116,119,111,0 }",
    );
    let module = lower(&ptx, "");
    let (debug, insts) = (
        &module.debug,
        module.functions.values().flat_map(|f| f.blocks.values()).flat_map(|block| &block.insts),
    );
    let described = insts.filter(|inst| matches!(inst.op, Op::Fence { .. })).map(|inst| {
        let lines: Vec<_> = debug.chain(inst.site).map(|site| site.position.unwrap().line).collect();
        let site = &debug.sites[inst.site];
        format!(
            "{} {} {} {lines:?}",
            site.listing.unwrap().line,
            site.opcode,
            debug.scopes[site.scope.unwrap()].function
        )
    });
    let expected = [
        "6 membar.cta k [7]",
        "9 membar.gl k [8]",
        "11 membar.sys two [3, 8]",
        "13 fence.sc.cta k [4, 11]",
        "15 fence.sc.gpu k [4, 11]",
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
}

#[test]
fn the_toolkits_files_are_not_among_the_sources() {
    let text = ".version 8.0\n.target sm_75\n.address_size 64\n.file 1 \"k.cu\"\n.file 2 \"/usr/local/cuda/include/mma.h\"";
    assert_eq!(warptape_ptx::Ptx::parse("", text).unwrap().files(), ["k.cu"]);
}
