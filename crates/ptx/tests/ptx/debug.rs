//! The variables of a `-G` build.

use warptape_ir::{Shape, SourceVar, ValidModule};
use warptape_ptx::Ptx;

use crate::{hostile, lower, nvcc};

const SOURCE: &str = "
struct Base { short q; };
struct Node : Base { unsigned low : 3, high : 5; Node *next; };
__constant__ float2 weights[2][3];
static __forceinline__ __device__ int triple(int z) { return 3 * z; }
__device__ Node again(Node node, int n) { return n ? again(node, n - 1) : node; }
__global__ void k(Node *nodes, int n, cudaTextureObject_t t) {
    __shared__ double tile[8];
    Node own = again(*nodes, n);
    for (int j = 0; j < n; j++) tile[j] = triple(j) * weights[0][j].x + tex1D<float>(t, j);
    __syncthreads();
    atomicAdd(&n, __shfl_sync(~0u, own.high, 0) + tile[0]);
}";

fn var<'m>(module: &'m ValidModule, name: &str) -> &'m SourceVar {
    module.debug.vars.values().find(|var| &*var.name == name).unwrap()
}

#[test]
fn dwarf_gives_variables_their_types_and_scopes() {
    let Some(text) = nvcc("k.cu", SOURCE, &["-ptx", "-G", "-w"]) else { return };
    let text = String::from_utf8(text).unwrap();
    let module = lower(&Ptx::parse("k.ptx", &text).unwrap(), "");
    let (debug, var) = (&module.debug, |name| var(&module, name));
    let names: Vec<_> = module.kernels[0].params.iter().map(|param| &*param.name).collect();
    assert_eq!(
        (names, var("nodes").param, var("own").declared.unwrap().line),
        (vec!["nodes", "n", "t"], Some(1), 9)
    );

    let Shape::Record(fields) = &debug.types[var("own").ty.unwrap()].shape else { panic!() };
    let layout: Vec<_> = fields.iter().map(|field| (&*field.name, field.bit_offset, field.bits)).collect();
    assert_eq!(layout, [("", 0, None), ("low", 16, Some(3)), ("high", 19, Some(5)), ("next", 64, None)]);
    assert!(matches!(debug.types[fields[3].ty].shape, Shape::Pointer { to, .. } if to == var("own").ty));

    let sources =
        module.variables.values().map(|one| (&*debug.vars[one.source.unwrap()].name, one.element.size));
    assert_eq!(sources.collect::<Vec<_>>(), [("weights", 8), ("tile", 8)]);
    assert_eq!((var("weights").scope, var("tile").scope), (None, var("own").scope));
    assert_eq!(debug.scopes[var("j").scope.unwrap()].parent, var("own").scope);
    let inlined =
        debug.sites.values().find(|site| site.scope == var("z").scope && site.position.unwrap().line == 5);
    assert_eq!(debug.sites[inlined.unwrap().inlined_at.unwrap()].scope, var("j").scope);

    hostile::mutate(&text, 30);
}
