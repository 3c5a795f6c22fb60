# Shared by the scripts. Sourcing it moves to the root of the repository.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH=$PWD/build/toolchain/bin:$PATH

run_as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Prints and installs those of the named Debian packages that are missing.
install_packages() {
  local missing=() package
  for package in "$@"; do
    dpkg-query -W -f='${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  if ! command -v apt-get >/dev/null; then
    echo "That needs Debian or Ubuntu. Elsewhere, install their equivalents and run CMake." >&2
    return 1
  fi
  run_as_root apt-get update -qq
  run_as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the build dependencies, and any packages given as arguments.
# shellcheck disable=SC2120
install_build_packages() {
  local packages
  mapfile -t packages <scripts/build-packages.txt
  install_packages "${packages[@]}" "$@"
  scripts/toolchain build/toolchain
  hash -r
}

# Prints the flag that makes Clang's tools use GCC's standard library.
gcc_library_flag() { echo "--gcc-install-dir=$(dirname "$(c++ -print-libgcc-file-name)")"; }

# Installs the build dependencies, and configures build/ with the given CMake arguments.
# shellcheck disable=SC2120
configure() {
  install_build_packages
  if (($#)) || [[ ! -f build/build.ninja ]]; then
    cmake -B build -G Ninja --log-level=WARNING "$@" >&2
  fi
}

# Builds the named CMake targets.
build() {
  configure
  cmake --build build --parallel "$(nproc)" --target "$@" >&2
}

# Installs etcd and MinIO into build/services, and puts them on PATH. MinIO needs micromamba.
install_services() {
  local directory=$PWD/build/services
  mkdir -p "$directory/bin"
  if [[ ! -x $directory/bin/minio ]]; then
    command -v micromamba >/dev/null || { echo "MinIO needs micromamba. See docs/install.md." >&2; return 1; }
    echo "Installing MinIO into $directory" >&2
    micromamba create -y -q -p "$directory/minio" -c conda-forge minio-server >&2
    ln -sf ../minio/bin/minio "$directory/bin/"
  fi
  if [[ ! -x $directory/bin/etcdctl ]]; then
    echo "Unpacking etcd into $directory" >&2
    # Installing the packages would also start a system service.
    (
      cd "$directory"
      apt-get download -qq etcd-{server,client} || { run_as_root apt-get update -qq && apt-get download -qq etcd-{server,client}; }
      for package in etcd-*.deb; do dpkg --extract "$package" etcd && rm "$package"; done
    )
    ln -sf ../etcd/usr/bin/{etcd,etcdctl} "$directory/bin/"
  fi
  export PATH=$directory/bin:$PATH
}

# Installs the latest releases of the packages in the remaining arguments into the Python environment $1.
install_python_packages() {
  # Without a network, pip keeps the installed versions.
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore --retries 2 \
    --only-binary :all: --upgrade "${@:2}"
}

# As install_python_packages, in a virtual environment of the default python3.
update_python_environment() {
  if [[ ! -x $1/bin/pip || $("$1/bin/python" -VV 2>&1) != "$(python3 -VV)" ]]; then
    python3 -m venv --clear "$1"
  fi
  install_python_packages "$@"
}

update_integrations_environment() {
  update_python_environment build/python-integrations -r tests/integrations/requirements.txt
}

# Prints a command of the client, and runs it.
print_and_run() {
  printf '\n$ nearwell%s\n' "$(printf ' %q' "$@")"
  build/bin/nearwell "$@"
}

# Prints a curl command that calls the method $2 with the JSON $3 on the server whose log is $1, and runs it.
print_and_call() {
  local url
  url=$(grep -oP 'http on \K\S+' "$1")/v1/$2
  printf "\n$ curl %s --json '%s'\n" "$url" "$3"
  # The token goes through standard input, because any user can read a command line.
  curl -sS --fail-with-body --noproxy '*' -H @- "$url" --json "$3" <<<"Authorization: Bearer ${NEARWELL_TOKEN-}"
}

# Prints the $2 images of Fashion-MNIST's set $1 as a .npy file. They are rows of bytes, which need
# only a header.
write_images_npy() {
  printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': ($2, 784), }"
  zcat "/usr/share/datasets/fashion-mnist/$1-images-idx3-ubyte.gz" | tail -c +17
}

# Runs the command in the remaining arguments until it succeeds. If the process $1 ends first,
# prints its log $2 and exits.
wait_until() {
  until "${@:3}"; do
    kill -0 "$1" 2>/dev/null || { cat "$2" >&2; exit 1; }
    sleep 0.1
  done
}

# Prints the address of the server with the process id $1 and the log $2, once it is listening.
wait_for_address() { wait_until "$1" "$2" grep -soP 'listening on \K\S+' "$2"; }
