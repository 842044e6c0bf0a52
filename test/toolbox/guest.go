package toolbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed guest.sh
var guestScript string

// A GuestSystem is the files that a virtual machine boots from, to become a node.
type GuestSystem struct {
	// Disk has containerd, runc, the CNI plugins and the kubelet, and no configuration.
	Kernel, Disk string
	// Modules are the kernel's, in the order in which to load them.
	Modules []string
	// BusyBox is linked statically.
	BusyBox string
}

// GuestSystem makes it from Debian's packages and the kubelet, unless an earlier call did.
func (b *Box) GuestSystem(ctx context.Context) (GuestSystem, error) {
	modules := []string{
		"virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "virtio_blk",
		"failover", "net_failover", "virtio_net", "overlay", "veth",
	}
	// It gets no link in BinDir, since it must never run on this machine.
	kubelet, err := b.catalog[kubelet].get(ctx, b, kubelet)
	if err != nil {
		return GuestSystem{}, fmt.Errorf("getting the kubelet: %w", err)
	}
	info, err := os.Stat(kubelet)
	if err != nil {
		return GuestSystem{}, err
	}
	inputs := sha256.Sum256(fmt.Append(nil, guestScript, modules, info.Size(), info.ModTime().Unix()))
	bin, err := b.install(ctx, fmt.Sprintf("guest-%.6x", inputs), func(dir string) error {
		mke2fs, err := findMke2fs()
		if err != nil {
			return err
		}
		b.sayf("Making the node's disk from Debian's packages (once)")
		return runWithAPT(ctx, dir, guestScript, "KUBELET="+kubelet, "MKE2FS="+mke2fs, "MODULES="+strings.Join(modules, " "))
	})
	if err != nil {
		return GuestSystem{}, fmt.Errorf("making the node's disk, which takes the APT sources of Debian 12: %w", err)
	}

	dir := filepath.Dir(bin)
	system := GuestSystem{
		Kernel:  filepath.Join(dir, "vmlinuz"),
		Disk:    filepath.Join(dir, "disk.img"),
		BusyBox: filepath.Join(dir, "busybox"),
	}
	for _, module := range modules {
		system.Modules = append(system.Modules, filepath.Join(dir, "modules", module+".ko"))
	}
	return system, nil
}

// findMke2fs also looks where only root's PATH leads.
func findMke2fs() (string, error) {
	onPath, _ := exec.LookPath("mke2fs")
	inSbin, _ := exec.LookPath("/sbin/mke2fs")
	if onPath == "" && inSbin == "" {
		return "", errors.New("mke2fs is missing: install the package e2fsprogs")
	}
	return cmp.Or(onPath, inSbin), nil
}
