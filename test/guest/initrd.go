package guest

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// files has the first program of the guest, and in rootfs what that copies onto the disk.
//
//go:embed init rootfs
var files embed.FS

// writeInitrd packs the guest's configuration, so that the disk is the same for every cluster. It returns the path.
func writeInitrd(ctx context.Context, c *cluster.Cluster, system toolbox.GuestSystem) (string, error) {
	dir := filepath.Join(c.Dir, "initrd")
	if err := os.CopyFS(dir, files); err != nil {
		return "", err
	}
	if err := os.Chmod(filepath.Join(dir, "init"), 0o700); err != nil { //nolint:gosec // The kernel runs it.
		return "", err
	}
	copies := map[string]string{"busybox": system.BusyBox, "rootfs/etc/kubeconfig": c.KubeletKubeconfig}
	for i, module := range system.Modules {
		// init loads them in the order of their names.
		copies[fmt.Sprintf("%02d-%s", i, filepath.Base(module))] = module
	}
	for name, from := range copies {
		content, err := os.ReadFile(from)
		if err != nil {
			return "", err
		}
		if err := process.WriteProgram(filepath.Join(dir, name), content); err != nil {
			return "", err
		}
	}

	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	})
	if err != nil {
		return "", err
	}
	var archive bytes.Buffer
	cpio := process.Command(ctx, system.BusyBox, "cpio", "-o", "-H", "newc")
	cpio.Dir, cpio.Stdin, cpio.Stdout = dir, strings.NewReader(strings.Join(names, "\n")), &archive
	if err := cpio.Run(); err != nil {
		return "", fmt.Errorf("packing the initrd: %w", err)
	}
	path := dir + ".cpio"
	return path, os.WriteFile(path, archive.Bytes(), 0o600)
}
