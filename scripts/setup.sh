# Sourced by the other scripts: moves to the repository's root, and installs what they need.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# What building warptape and running OpenCL programs under it need.
BASE_PACKAGES=(gcc libc6-dev clang ocl-icd-opencl-dev opencl-c-headers pocl-opencl-icd)
TARGET=${CARGO_TARGET_DIR:-target}

fail() {
    echo "error: $*" >&2
    exit 2
}

# Installs those of the named Debian packages that are missing.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; going on as if these were installed: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    # One broken source should not stop us if the others have the packages.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}"
}

# Makes .venv hold scripts/requirements.txt.
install_python_tools() {
    if ! cmp -s scripts/requirements.txt .venv/requirements.txt || ! .venv/bin/mypy --version &>/dev/null; then
        install_packages python3 python3-venv
        /usr/bin/python3 -m venv --clear .venv
        .venv/bin/pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
        cp scripts/requirements.txt .venv/requirements.txt
    fi
}

command -v cargo >/dev/null || PATH=$HOME/.cargo/bin:$PATH
command -v cargo >/dev/null || fail "Rust is needed; see https://rustup.rs"
