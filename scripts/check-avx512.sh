#!/usr/bin/env bash
# Runs the tests of ./simd and ./replication/internal/vec on an emulated CPU with AVX-512, for a machine that has none.
# qemu cannot, so this boots Linux in Bochs once for each, with the test binary as its init. It takes several minutes.
#
#   scripts/check-avx512.sh VMLINUZ
#
# VMLINUZ is an x86-64 Linux kernel, such as the one in Debian's linux-image-cloud-amd64.
set -euo pipefail

fail() { echo "check-avx512.sh: $2" >&2; exit "$1"; }
[[ $# == 1 && -r $1 ]] ||
  fail 2 "usage: scripts/check-avx512.sh VMLINUZ (a readable Linux kernel, such as /boot/vmlinuz-*)"
packages="bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio"
# shellcheck disable=SC2086
dpkg -s $packages >/dev/null 2>&1 || fail 2 "tools are missing: apt-get install $packages"

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir "$tmp/iso"
cp "$1" "$tmp/iso/vmlinuz"
cd "$(dirname "$0")/.."
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -c -ldflags=-s -o "$tmp/" ./simd ./replication/internal/vec
cd "$tmp"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso

# Linux rejects the compact XSAVE formats of Bochs 2.7, and would turn AVX off. When
# init exits, the kernel panics and resets with a triple fault, which ends Bochs.
cat >iso/isolinux.cfg <<EOF
default vmlinuz initrd=initrd console=ttyS0,115200 quiet mitigations=off clearcpuid=xsaves,xsavec \
panic=1 reboot=t SIMD_TIERS=scalar,avx2,avx512
EOF
cat >bochsrc <<EOF
megs: 512
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
speaker: enabled=0
sound: driver=dummy
panic: action=fatal
log: log
EOF
printf 'continue\nquit\n' >commands # Debian's Bochs starts in its debugger

# The tests of simd go first, since they fail unless the CPU has every tier of SIMD_TIERS.
for name in simd vec; do
  echo "== $name"
  mv "$name.test" init
  echo init | cpio --quiet -o -H newc >iso/initrd
  genisoimage -quiet -o boot.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table iso
  rm -f console
  TERM=dumb timeout 20m bochs -q -f bochsrc -rc commands </dev/null >output 2>&1 || true

  [[ -s console ]] || fail 1 "Linux did not start: $(tail -n 5 output)"
  tr -d '\r' <console | sed '/Kernel panic/,$d'
  # The panic can cut the tests' output short, but its own message has their exit status.
  grep -q 'kill init! exitcode=0x00000000' console || fail 1 "the tests of $name failed or did not finish"
done
echo "ok: scalar, avx2 and avx512"
