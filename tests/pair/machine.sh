# shellcheck shell=bash disable=SC2034
# What the pair's scripts share: the cache, and the machine that QEMU emulates.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/krepro/pair
PATH=$PATH:/usr/sbin:/sbin
if [[ $(uname -m) == aarch64 ]]; then
  machine=(qemu-system-aarch64 -machine "virt,gic-version=max" -cpu cortex-a72)
  tty=ttyAMA0 efi=arm64-efi firmware=/usr/share/AAVMF/AAVMF_CODE.fd
else
  machine=(qemu-system-x86_64 -machine pc -cpu qemu64)
  tty=ttyS0 efi=x86_64-efi firmware=/usr/share/OVMF/OVMF_CODE_4M.fd
fi
machine+=(-nodefaults -no-user-config -display none -m 1G)

say() { echo "pair: $*" >&2; }
die() {
  say "$@"
  exit 2
}
