use warptape_calls::SourceLine;

use super::*;

/// `@` marks the line and column of the call; at the start of a line, it gives no column.
fn frame(file: &str, function: &str, source: &str) -> Frame {
    let lines: Vec<_> = source.lines().map(|line| line.replace('@', "")).collect();
    let (at, column) = source.lines().enumerate().find_map(|(at, line)| Some((at, line.find('@')?))).unwrap();
    let line = SourceLine {
        file: file.into(),
        line: 10,
        column: if column == 0 { 0 } else { column as u32 + 1 },
        text: Some(lines[at].clone()),
        before: lines[..at].to_vec(),
        after: lines[at + 1..].to_vec(),
    };
    let language = if file.ends_with(".py") { Language::Python } else { Language::Native };
    Frame { language, function: Some(function.into()), line: Some(line), ..Frame::default() }
}

fn compiled(module: &str, function: &str) -> Frame {
    Frame { module: module.into(), function: Some(function.into()), ..Frame::default() }
}

fn name_with(declared: &[&str], frames: Vec<Frame>) -> String {
    let mut wrappers = Wrappers::default();
    wrappers.extend(declared.iter().map(|text| text.parse().unwrap()));
    wrappers.variable(&Site { id: SiteId(1), frames }, "clCreateBuffer").unwrap_or_default()
}

#[track_caller]
fn check(inner: &[Frame], file: &str, cases: &[(&str, &str)]) {
    for (source, wanted) in cases {
        assert_eq!(name_with(&[], [inner, &[frame(file, "main", source)]].concat()), *wanted, "{source}");
    }
}

const C: [(&str, &str); 17] = [
    ("@d_a = clCreateBuffer(c, 0, n, NULL, &err);", "d_a"),
    ("cl_mem in = clCreateBuffer(c), out = @clCreateBuffer(c);", "out"),
    ("cl_mem in = @clCreateBuffer(c), out = clCreateBuffer(c);", "in"),
    ("@cl_mem in = clCreateBuffer(c), out = clCreateBuffer(c);", ""),
    ("int x = 1;\ns->grid[i + 1].mem =\n  @clCreateBuffer(c,\n 0);", "s->grid[i+1].mem"),
    ("for (int i = 0; i < 3; i++) bufs[i] = @clCreateBuffer(c);", "bufs[i]"),
    ("@n = 4; b = clCreateBuffer(c);", "b"),
    ("if ((m = @clCreateBuffer(c)) == NULL) {", "m"),
    ("if (n == 3) { m = (cl_mem)@clCreateBuffer(c); }", "m"),
    ("old = 1; it's */\n/* x = */ y = @clCreateBuffer(c); // z = 1", "y"),
    ("puts(\"a = (\"); b = @clCreateBuffer(c);", "b"),
    ("#define X = 3\n@clCreateBuffer(c);", ""),
    ("err = use(k, @clCreateBuffer(c));", ""),
    ("float *p = @NEW_MEMORY(n);", "p"),
    ("struct s v = { .n = 1, .mem = @clCreateBuffer(c) };", "mem"),
    ("all.push_back(@clCreateBuffer(c));", "all"),
    ("größe = @clCreateBuffer(c);", "größe"),
];

#[test]
fn c_names_the_assigned_variable() {
    check(&[], "a.c", &C);
}

#[test]
fn cpp_names_the_constructed_variable() {
    let header = frame("/usr/include/CL/opencl.hpp", "cl::Buffer::Buffer", "object_ = ::@clCreateBuffer(c);");
    let cases = [
        ("cl::Buffer d_a(context, CL_MEM_READ_ONLY, sizeof(int) * n@);", "d_a"),
        ("cl::Buffer a(c, f(1)), b(c,\n  2@), d(c);", "b"),
        ("cl::Buffer @a{c, 0, n};", "a"),
        ("auto x = cl::Buffer(c, 0, n@);", "x"),
        ("this->x = new cl::Buffer(c, 0, n@);", "this->x"),
        ("Solver(int n) : in(c, n), @out(c, n) {}", "out"),
        ("Solver(int n) : @in(c, n), out(c, n) {}", "in"),
        ("std::unique_ptr<cl::Buffer> p(new cl::Buffer(c@));", "p"),
        ("kernel.setArg(0, cl::Buffer(c, 0, n@));", ""),
    ];
    check(&[header], "a.cpp", &cases);
}

#[test]
fn python_names_the_assigned_variable() {
    let cases = [
        ("x = 1\n@d_a = cl.Buffer(ctx, mf.READ_ONLY, hostbuf=a)  # b = 2", "d_a"),
        ("self.out: cl.Buffer = (\n@    cl.Buffer(ctx,\n size=4)\n)", "self.out"),
        ("@bufs['in'] = cl.Buffer(ctx)", "bufs['in']"),
        ("@all = [cl.Buffer(ctx) for _ in range(3)]", "all"),
        ("@all.append(cl.Buffer(ctx))", "all"),
        ("@if big: b = cl.Buffer(ctx)", "b"),
        ("@c = a + b", "c"),
        ("@a, b = cl.Buffer(ctx), cl.Buffer(ctx)", ""),
        ("@a, b = (cl.Buffer(ctx) for _ in 'ab')", ""),
        ("@event = program.k(queue, None, cl.Buffer(ctx))", ""),
    ];
    check(&[compiled("/usr/lib/python3/dist-packages/pyopencl/_cl.so", "f")], "a.py", &cases);
}

#[test]
fn fortran_names_the_argument_of_a_built_in_wrapper() {
    let inner = [frame("w.c", "ocl_create_read_buffer_", "*buff_ptr = @clCreateBuffer(*context);")];
    let free = [
        ("@call ocl_create_read_buffer(context, size, GPU%psi_c)", "GPU%psi_c"),
        (
            "CALL OCL_CREATE_READ_BUFFER(context, & ! why, (\n\n  & n(1, 2)*8, &\n@  GPU%w(i, 2))",
            "GPU%w(i,2)",
        ),
        ("x = 1\n@if (on) call ocl_create_read_buffer(c, &\n n, buf=GPU%ps&\n&i)\ny = 2", "GPU%psi"),
    ];
    check(&inner, "a.f90", &free);
    check(
        &inner,
        "a.F",
        &[("      call ocl_create_read_buffer(c,\nC (\n@     $ n, work)\n      x = 1", "work")],
    );
    let stripped = [Frame { module: "/opt/libbig.so".into(), ..Frame::default() }];
    check(&stripped, "a.f90", &[("@call ocl_pin_write_buffer_async(c, q, n, h, GPU%out)", "GPU%out")]);
}

#[test]
fn cuda_names_the_pointer_whose_address_is_passed() {
    let cases = [
        ("CHECK(@cudaMalloc((void **)&d_a, n));", "d_a"),
        ("err = @cudaMalloc(reinterpret_cast<void **>(&s.p), n);", "s.p"),
    ];
    check(&[compiled("/lib/libcudart.so", "cudaMalloc")], "a.cu", &cases);
}

#[test]
fn functions_that_hand_the_buffer_on_are_followed() {
    let through =
        |inner, outer| name_with(&[], vec![frame("a.c", "make", inner), frame("a.c", "main", outer)]);
    assert_eq!(through("return @clCreateBuffer(c);", "a = @make(4);"), "a");
    assert_eq!(through("cl_mem m = @clCreateBuffer(c);\ncheck(e);\nreturn m;", "a = @make(4);"), "a");
    assert_eq!(through("cl_mem m = @clCreateBuffer(c);\nreturn m;", "use(@make(4));"), "m");
    assert_eq!(through("*out = @clCreateBuffer(c);", "err = @make(4, &b);"), "b");
    assert_eq!(through("int make(int *e, cl_mem *out) {\n*out = @clCreateBuffer(c);", "@make(&e, &b);"), "b");
    assert_eq!(through("cl_mem m = @clCreateBuffer(c);\n*out = m;", "@make(4, &b);"), "b");
    assert_eq!(through("kept = @clCreateBuffer(c);\nreturn 0;", "err = @make(4);"), "kept");
}

#[test]
fn users_declare_wrappers() {
    let inner = frame("a.cpp", "gpu::Array<float>::Array(int)", "mem_ = @clCreateBuffer(c);");
    let frames = || vec![inner.clone(), frame("a.cpp", "main", "gpu::Array<float> field(n@);")];
    assert_eq!(name_with(&[], frames()), "mem_");
    assert_eq!(name_with(&["gpu::Array"], frames()), "field");
    assert_eq!(name_with(&["ALLOC:2"], vec![frame("a.c", "main", "  @ALLOC(n, d_x);")]), "d_x");
    for bad in ["", "f:0", "f:x", "a b", ":2"] {
        assert!(bad.parse::<Wrapper>().is_err(), "{bad}");
    }
}

#[test]
fn a_librarys_own_buffer_is_not_named_after_its_status() {
    check(
        &[compiled("/usr/lib/libclblast.so", "CLBlastSgemm")],
        "a.c",
        &[("status = @CLBlastSgemm(a);", "")],
    );
}

#[test]
fn lines_that_are_cut_anywhere_cause_no_panic() {
    for (source, _) in C {
        let source = source.replace('@', "");
        for (cut, _) in source.char_indices() {
            for (file, text) in
                ["a.c", "a.py", "a.f"].into_iter().zip([&source[..cut], &source[cut..], &source])
            {
                for text in [format!("@{text}"), format!("{text} @)"), format!("cudaMalloc(@{text}")] {
                    let name = name_with(&["use:2"], vec![frame(file, "f", &text), frame(file, "g", &text)]);
                    assert!(name.len() <= text.len());
                }
            }
        }
    }
}
