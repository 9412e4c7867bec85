//! What the host and the findings learn: parameters, names, lines and types.

use warptape_ir::*;

use crate::{gaps, with_each_clang};

fn element(size: u64, scalar: Option<(Type, bool)>) -> Element {
    Element { size, scalar: scalar.map(|(ty, signed)| Scalar { ty, signed }) }
}

#[test]
fn kernels_describe_their_parameters() {
    let source = "
        typedef uint word;
        typedef struct { float re, im[1]; } Complex;
        typedef struct Node { int key; global struct Node *next; } Node;
        kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4)))
        void k(global const word *restrict words, constant Complex *pairs, local short3 *shared, global Node *nodes,
               global void *bytes, uchar3 small, Complex one, read_only image2d_t image, sampler_t sampler) {}";
    with_each_clang(source, "", |module| {
        let [kernel] = &module.kernels[..] else { panic!("there is one kernel") };
        let pointer = |space, element, is_const| ParamKind::Pointer { space, element, is_const };
        let expected = [
            ("words", "word*", pointer(Space::Global, element(4, Some((Type::I32, false))), true)),
            ("pairs", "Complex*", pointer(Space::Constant, element(8, Some((Type::F32, true))), true)),
            ("shared", "short3*", pointer(Space::Local, element(8, Some((Type::I16, true))), false)),
            ("nodes", "Node*", pointer(Space::Global, element(16, None), false)),
            ("bytes", "void*", pointer(Space::Global, element(1, None), false)),
            ("small", "uchar3", ParamKind::Scalars { ty: Type::I8, count: 3, size: 4 }),
            ("one", "Complex", ParamKind::Struct { size: 8 }),
            ("image", "image2d_t", ParamKind::Image),
            ("sampler", "sampler_t", ParamKind::Sampler),
        ];
        let found =
            kernel.params.iter().map(|param| (&param.name[..], &param.type_name[..], param.kind.clone()));
        assert_eq!(found.collect::<Vec<_>>(), expected);
        assert_eq!(kernel.params[0].type_qualifiers, "restrict const");
        assert_eq!(kernel.params[7].access_qualifier, "read_only");
        assert_eq!(kernel.required_group_size, Some([4, 2, 1]));
        assert_eq!(kernel.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1)");
        // Newer clangs wrap each kernel in a stub, which must leave no frame.
        assert_eq!(module.functions.values().map(|function| &function.name).collect::<Vec<_>>(), ["k"]);

        let node = module.debug.types.values().find(|ty| &*ty.name == "Node").unwrap();
        let Shape::Record(fields) = &node.shape else { panic!("a node is a record") };
        let Shape::Pointer { to: Some(next), space } = module.debug.types[fields[1].ty].shape else {
            panic!()
        };
        assert_eq!(
            (fields[1].bit_offset, space, &*module.debug.types[next].name),
            (64, Space::Global, "Node")
        );
    });
}

#[test]
fn variables_and_instructions_keep_their_names_and_lines() {
    let source = "kernel void größe(global int *p, uint n) {
        local uint tile[4][8];
        for (int i = 0; i < 4; i++) {
            ushort mine[3];
            tile[i][0] = mine[n + 1];
        }
    }
    kernel void other() {}";
    for options in ["", "-Xclang -disable-lifetime-markers"] {
        with_each_clang(source, options, |module| {
            let kernel = module.kernel("größe").unwrap();
            assert_eq!((kernel.local_bytes, module.kernel("other").unwrap().local_bytes), (128, 0));
            let tile = &module.variables[VarId(0)];
            assert_eq!((&*tile.name, tile.element), ("tile", element(4, Some((Type::I32, false)))));

            let (function, debug) = (&module.functions[kernel.function], &module.debug);
            let insts = || function.blocks.values().flat_map(|block| &block.insts);
            let line = |inst: &Inst| debug.sites[inst.site].position.unwrap().line;
            let declared = insts().filter_map(|inst| match inst.op {
                Op::Declare(slot) => {
                    Some((&*function.slots[slot].name, function.slots[slot].size, line(inst)))
                }
                _ => None,
            });
            assert_eq!(declared.collect::<Vec<_>>(), [("i", 4, 3), ("mine", 6, 4)]);
            let sums = insts().filter(|inst| &*debug.sites[inst.site].opcode == "add");
            let sums: Vec<_> = sums.map(|inst| (line(inst), debug.sites[inst.site].signed)).collect();
            assert_eq!(sums, [(5, false), (3, true)]);

            let var = |name: &str| debug.vars.values().find(|var| &*var.name == name).unwrap();
            assert_eq!((var("n").param, var("mine").param), (Some(2), None));
            let scopes = std::iter::successors(var("mine").scope, |&scope| debug.scopes[scope].parent);
            assert!(scopes.clone().all(|scope| &*debug.scopes[scope].function == "größe"));
            assert!(scopes.skip(1).any(|scope| Some(scope) == var("i").scope));
        });
    }
}

#[test]
fn a_gap_has_its_line_and_spares_other_kernels() {
    let source = "kernel void odd(global int *p) {\n if (*p)\n __asm__ volatile(\"nop\");\n }
                  kernel void fine(global int *p) { *p = 3; }";
    with_each_clang(source, "", |module| {
        assert_eq!(gaps(module), ["inline assembly"]);
        let insts = module.functions[FuncId(0)].blocks.values().flat_map(|block| &block.insts);
        let gap = insts.into_iter().find(|inst| matches!(inst.op, Op::Unsupported(_))).unwrap();
        assert_eq!(module.debug.sites[gap.site].position.unwrap().line, 3);
        assert_eq!(crate::machine::run(module, "fine", &[]).ints(1), [3]);
    });
}
