// Package packaging_test takes restamp from each form in which it ships, and has
// it roll a workload. The builds are slow, so `make test` leaves this package out.
package packaging_test

import (
	"debug/elf"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
)

const (
	root    = "../.."
	version = "v1.2.3"
	image   = "registry.example/restamp"
)

func TestShippedBinaryRollsAWorkload(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	for _, form := range []struct {
		name string
		take func(*testing.T) (binary string)
	}{{"dist", fromDist}, {"image", fromImage}, {"go-install", fromGoInstall}} {
		t.Run(form.name, func(t *testing.T) { rollsAWorkload(t, c, form.name, form.take(t)) })
	}
}

func fromDist(t *testing.T) string {
	dist, unpacked := t.TempDir(), t.TempDir()
	runMake(t, "dist", "DIST="+dist, "IMAGE="+image)
	archive := "restamp-" + version + "-linux-" + runtime.GOARCH + ".tar.gz"
	chart := "restamp-" + strings.TrimPrefix(version, "v") + ".tgz"
	contains(t, run(t, dist, "sha256sum", "--check", "SHA256SUMS"), archive+": OK", chart+": OK", "restamp.yaml: OK")

	sum, _, _ := strings.Cut(run(t, dist, "sha256sum", archive), " ")
	contains(t, run(t, dist, "cat", "restamp-krew.yaml"), "version: "+version+"\n",
		"{os: linux, arch: "+runtime.GOARCH+"}\n", "/"+version+"/"+archive+"\n", "sha256: "+sum+"\n")

	named := `image: "` + image + ":" + version + `"`
	helm, err := filepath.Abs(root + "/.cache/bin/helm")
	check(t, err)
	contains(t, run(t, dist, helm, "template", "restamp", chart), named)
	contains(t, run(t, dist, "cat", "restamp.yaml"), named, "kind: Namespace\n", "kind: MutatingWebhookConfiguration\n")

	run(t, dist, "tar", "--extract", "--file", archive, "--directory", unpacked)
	return released(t, filepath.Join(unpacked, "restamp"))
}

func fromImage(t *testing.T) string {
	unpacked := unpackImage(t)
	return released(t, filepath.Join(unpacked.Root, unpacked.Entrypoint[0]))
}

// unpackImage builds the image, and reads the archive as a runtime would, without the library that wrote it.
func unpackImage(t *testing.T) release.Image {
	layout, files := t.TempDir(), t.TempDir()
	runMake(t, "image", "IMAGE=", "IMAGE_FILE="+filepath.Join(layout, "image.tar"))
	run(t, layout, "tar", "--extract", "--file", "image.tar")

	type descriptor struct{ Digest string }
	blob := func(d descriptor) string {
		return filepath.Join(layout, "blobs", strings.Replace(d.Digest, ":", "/", 1))
	}
	type index struct{ Manifests []descriptor }
	platforms := read[index](t, blob(read[index](t, filepath.Join(layout, "index.json")).Manifests[0]))
	manifest := read[struct {
		Config descriptor
		Layers []descriptor
	}](t, blob(platforms.Manifests[0]))
	for _, layer := range manifest.Layers {
		run(t, files, "tar", "--extract", "--same-permissions", "--file", blob(layer))
	}
	config := read[struct {
		Config struct {
			User       string
			Entrypoint []string
		}
	}](t, blob(manifest.Config)).Config
	if config.User != "65532:65532" {
		t.Errorf("the image runs as %q", config.User)
	}
	return release.Image{Root: files, User: config.User, Entrypoint: config.Entrypoint}
}

// fromGoInstall builds what is committed, which shows that no file was forgotten.
func fromGoInstall(t *testing.T) string {
	clone, bin := t.TempDir(), t.TempDir()
	checkout, err := filepath.Abs(root)
	check(t, err)
	run(t, clone, "git", "clone", "--quiet", "file://"+checkout, ".")
	run(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/restamp")
	return filepath.Join(bin, "restamp")
}

// released checks what is true only of a release's binary, and returns its path.
func released(t *testing.T, binary string) string {
	t.Helper()
	contains(t, run(t, filepath.Dir(binary), binary, "version"), "restamp "+version+" ")
	file, err := elf.Open(binary)
	check(t, err)
	defer func() { check(t, file.Close()) }()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary is linked dynamically")
	}
	return binary
}

// runMake builds for this machine only.
func runMake(t *testing.T, args ...string) {
	t.Helper()
	run(t, root, "make", append(args, "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH)...)
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := process.Command(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func read[T any](t *testing.T, path string) T {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	var value T
	check(t, json.Unmarshal(content, &value))
	return value
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
