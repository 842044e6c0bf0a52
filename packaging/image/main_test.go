package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// binaryFor returns an argument whose file holds the name of the architecture.
func binaryFor(t *testing.T, arch string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), program)
	check(t, os.WriteFile(path, []byte(arch), 0o600))
	return "linux/" + arch + "=" + path
}

func TestPush(t *testing.T) {
	t.Setenv("HOME", t.TempDir()) // none of the user's credentials
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/restamp:v1")
	check(t, err)
	binaries := []string{binaryFor(t, "amd64"), binaryFor(t, "arm64")}

	var pushed, written strings.Builder
	check(t, run(t.Context(), append([]string{"-name", tag.Name()}, binaries...), &pushed))
	check(t, run(t.Context(), append([]string{"-name", tag.Name(), "-output", filepath.Join(t.TempDir(), "image.tar")}, binaries...), &written))
	index, err := remote.Index(tag)
	check(t, err)
	check(t, validate.Index(index))
	digest, err := index.Digest()
	check(t, err)
	if want := tag.Name() + "@" + digest.String() + "\n"; pushed.String() != want || written.String() != want {
		t.Errorf("pushed %q and wrote %q, want %q for both", &pushed, &written, want)
	}

	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		files := tar.NewReader(mutate.Extract(image))
		header, err := files.Next()
		check(t, err)
		content, err := io.ReadAll(files)
		check(t, err)
		if header.Name != program || header.Mode != 0o555 || string(content) != arch {
			t.Errorf("%s: got %s with mode %o, built for %s", arch, header.Name, header.Mode, content)
		}
	}
}

func TestDockerfileAgrees(t *testing.T) {
	dockerfile, err := os.ReadFile("../../Dockerfile")
	check(t, err)
	copyRoots := "COPY --from=build /" + rootsFile + " /" + rootsFile
	for _, line := range []string{"FROM scratch", copyRoots, "USER " + user, `ENTRYPOINT ["/` + program + `"]`} {
		if !strings.Contains(string(dockerfile), "\n"+line+"\n") {
			t.Errorf("the Dockerfile lacks the line %s", line)
		}
	}
}

func TestBadArguments(t *testing.T) {
	output := filepath.Join(t.TempDir(), "image.tar")
	for args, want := range map[string]string{
		"-name Restamp:v1":                    "-name",
		"-name restamp:v1":                    "at least one",
		"-name restamp:v1 amd64=restamp":      "want OS/ARCH=BINARY",
		"-name restamp:v1 linux/amd64=absent": "no such file",
	} {
		err := run(t.Context(), append([]string{"-output", output}, strings.Fields(args)...), io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", args, err, want)
		}
	}
}
