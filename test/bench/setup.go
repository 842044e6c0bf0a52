package bench

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// A Program is a Go binary to measure.
type Program struct {
	Path string
	// Version is for the report, which otherwise has only a checksum to give.
	Version string
}

func (p Program) describe(name string) (string, error) {
	content, err := os.ReadFile(p.Path)
	if err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(p.Path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s (%s, sha256 %.4x)", name, cmp.Or(p.Version, "of no stated version"), info.GoVersion, sha256.Sum256(content)), nil
}

// A product is restamp, built from the checkout and stripped.
type product struct {
	Program
	// noDelays are the flags that turn its deliberate delays off.
	noDelays []string
}

func buildProduct(ctx context.Context, dir string) (product, error) {
	root, err := toolbox.Root()
	if err != nil {
		return product{}, err
	}
	p := product{Program: Program{Path: filepath.Join(dir, "restamp"), Version: "dev"}}
	if described, err := output(ctx, "git", "-C", root, "describe", "--tags", "--always", "--dirty"); err == nil {
		p.Version = described
	}
	build := process.Command(ctx, "go", "-C", root, "build", "-trimpath", "-buildvcs=false",
		"-ldflags=-s -w -X main.version="+p.Version, "-o", p.Path, "./cmd/restamp")
	build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if err := process.Run(build); err != nil {
		return product{}, err
	}
	help, err := output(ctx, p.Path, "run", "--help")
	for _, flag := range []string{"--settle", "--min-interval", "--max-rollouts"} {
		if strings.Contains(help, flag+" ") {
			p.noDelays = append(p.noDelays, flag+"=0")
		}
	}
	return p, err
}

func (s *session) describeSetup(ctx context.Context) (report.Setup, error) {
	setup := report.Setup{Date: time.Now().UTC().Format(time.DateOnly), Scale: s.Scale, NoDelays: strings.Join(s.product.noDelays, " ")}
	var err error
	if setup.Hardware, err = describeHardware(); err != nil {
		return setup, err
	}
	var versions []string
	for _, p := range []struct {
		name string
		Program
	}{{report.Restamp, s.product.Program}, {report.Wave, s.Wave}, {report.Reloader, s.Reloader}} {
		if p.Path == "" {
			continue
		}
		version, err := p.describe(p.name)
		if err != nil {
			return setup, err
		}
		versions = append(versions, version)
	}

	box, err := toolbox.Open(s.Log)
	if err != nil {
		return setup, err
	}
	for _, tool := range []toolbox.Tool{toolbox.APIServer, toolbox.Etcd} {
		path, err := box.Path(ctx, tool)
		if err != nil {
			return setup, err
		}
		printed, err := output(ctx, path, "--version")
		if err != nil {
			return setup, err
		}
		versions = append(versions, string(tool)+" "+regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(printed))
	}
	setup.Versions = strings.Join(versions, ", ")
	return setup, nil
}

func describeHardware() (string, error) {
	meminfo, err := readProc("/proc/meminfo")
	if err != nil {
		return "", err
	}
	total, err := meminfo.bytes("MemTotal")
	if err != nil {
		return "", err
	}
	cpuinfo, err := readProc("/proc/cpuinfo")
	model, found := cpuinfo.field("model name")
	if err != nil || !found {
		model = "an unnamed CPU" // as on most ARM machines
	}
	return fmt.Sprintf("%d cores of %s, %.0f GB of memory, %s/%s", runtime.NumCPU(), model, total/1e9, runtime.GOOS, runtime.GOARCH), nil
}

func output(ctx context.Context, path string, args ...string) (string, error) {
	out, err := process.Command(ctx, path, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(path), err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
