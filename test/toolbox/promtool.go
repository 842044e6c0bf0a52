package toolbox

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

const prometheusVersion = "3.5.0"

// promtool is not on conda-forge. It comes from the user's folder, else from the
// distribution if that has APT, else from its makers.
type promtool struct{}

func (promtool) get(ctx context.Context, b *Box, tool Tool) (string, error) {
	folder, err := b.userFolder()
	if err != nil {
		return "", err
	}
	if path := filepath.Join(folder, string(tool)); folder != "" && exists(path) {
		return exec.LookPath(path)
	}
	bin, err := b.install(ctx, string(tool), func(dir string) error {
		if _, err := exec.LookPath("apt-get"); err == nil {
			b.sayf("Unpacking %s from the distribution's package", tool)
			return unpackPromtool(ctx, dir)
		}
		base := "https://github.com/prometheus/prometheus/releases/download/v" + prometheusVersion
		archive := fmt.Sprintf("%s/prometheus-%s.linux-%s.tar.gz", base, prometheusVersion, runtime.GOARCH)
		b.sayf("Downloading %s", archive)
		return download{tool: tool, url: archive, checksums: base + "/sha256sums.txt"}.fetch(ctx, b.client, filepath.Join(dir, "bin"))
	})
	if err != nil {
		return "", fmt.Errorf("%w\nTo use a copy of your own, name its folder in %s", err, FolderEnv)
	}
	return filepath.Join(bin, string(tool)), nil
}

// unpackPromtool installs no package, since that would start a server.
func unpackPromtool(ctx context.Context, dir string) error {
	return runWithAPT(ctx, dir, `
# Newer releases split it from the server's package.
get download promtool || get download prometheus
dpkg --extract ./*.deb root
mkdir -p ../bin
mv root/usr/bin/promtool ../bin`)
}
