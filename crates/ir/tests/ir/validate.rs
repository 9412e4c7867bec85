//! One small module, which is valid and prints as expected, and is refused with each fault put into it.

use warptape_ir::*;

/// `if (n < 0) n = -n; *out = n;`
fn sample() -> Module {
    let mut module = Module::default();
    let site = module.debug.sites.push(Site::default());
    let mut function = Function { name: "absolute".into(), ..Function::default() };
    let mut code = Builder::new(&mut function, site);
    let [out, n] = [Type::Ptr, Type::I32].map(|ty| code.add_param(Function::ENTRY, ty));
    let [negate, join] = [(); 2].map(|()| code.new_block());
    let zero = code.constant(Type::I32, 0);
    let condition = code.pure(Pure::Cmp(IntCmp::LtS), &[n, zero]);
    code.end(Terminator::Branch {
        condition,
        then: negate.into(),
        otherwise: Edge { to: join, args: vec![n] },
    });
    code.block = negate;
    let negated = code.pure(Pure::Sub, &[zero, n]);
    code.end(Terminator::Jump(Edge { to: join, args: vec![negated] }));
    code.block = join;
    let result = code.add_param(join, Type::I32);
    code.emit(Op::Store(Access { space: Space::Global, align: 4, volatile: false }), &[out, result], &[]);
    code.end(Terminator::Return(Values::new()));
    module.functions.push(function);
    module
}

#[test]
fn a_valid_module_prints() {
    let expected = "\
function0 = function \"absolute\" -> () {
  block0(v0: ptr, v1: i32):
    v3: i1 = cmp.lt_s v1, 0i32
    branch v3, block1(), block2(v1)
  block1():
    v4: i32 = sub 0i32, v1
    jump block2(v4)
  block2(v5: i32):
    store.global.align4 v0, v5
    return
}
";
    assert_eq!(validate(sample()).unwrap().to_string(), expected);
}

#[test]
fn each_fault_is_named() {
    fn store(function: &mut Function) -> &mut Inst {
        &mut function.blocks[BlockId(2)].insts[0]
    }
    type Damage = fn(&mut Function);
    let faults: [(Damage, &str); 13] = [
        (|f| store(f).args[1] = Value(4), "v4 is used where it may not have been defined"),
        (|f| f.blocks[BlockId(1)].insts[0].args[0] = Value(4), "v4 is used where"),
        (|f| f.blocks[BlockId(1)].insts[0].results[0] = Value(5), "v5 is defined twice"),
        (|f| store(f).args[1] = Value(99), "Value(99) does not exist"),
        (|f| store(f).args[1] = Value(3), "does not take [Ptr, I1]"),
        (|f| store(f).site = SiteId(7), "SiteId(7) does not exist"),
        (|f| store(f).op = Op::Call(FuncId(1)), "FuncId(1) does not exist"),
        (
            |f| store(f).op = Op::Store(Access { space: Space::Global, align: 0, volatile: false }),
            "alignment",
        ),
        (|f| f.tracks_objects = true, "does not take [Ptr, I32]"),
        (|f| f.blocks[BlockId(1)].end = Terminator::Jump(BlockId(2).into()), "which takes [I32]"),
        (|f| f.blocks[BlockId(1)].end = Terminator::Jump(BlockId(0).into()), "leads to the entry"),
        (|f| f.values[Value(2)].kind = ValueKind::Const(1 << 32), "does not fit"),
        (|f| f.blocks = Arena::default(), "no entry block"),
    ];
    for (damage, expected) in faults {
        let mut module = sample();
        damage(&mut module.functions[FuncId(0)]);
        assert!(module.to_string().contains("absolute"));
        let message = validate(module).unwrap_err().to_string();
        assert!(message.contains(expected) && message.contains("`absolute`"), "{message}");
    }
}

#[test]
fn debug_tables_have_no_cycles() {
    let with_type = |shape| {
        let mut module = sample();
        module.debug.types.push(SourceType { name: "node".into(), size: 8, shape });
        validate(module)
    };
    assert!(with_type(Shape::Pointer { to: Some(SourceTypeId(0)), space: Space::Global }).is_ok());
    assert!(with_type(Shape::Array { of: SourceTypeId(0), count: 1 }).is_err());
    let mut module = sample();
    module.debug.sites[SiteId(0)].inlined_at = Some(SiteId(0));
    assert!(validate(module).is_err());
}
