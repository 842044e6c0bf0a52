package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	program = "restamp"
	// user is numeric so that the kubelet can tell that it is not root.
	user = "65532:65532"
)

// assemble makes an index with an image for each OS/ARCH=BINARY. It records no
// time, so the same binaries give the same digest.
func assemble(binaries []string, version string) (v1.ImageIndex, error) {
	index := v1.ImageIndex(empty.Index)
	for _, binary := range binaries {
		target, path, _ := strings.Cut(binary, "=")
		platform, err := v1.ParsePlatform(target)
		if err != nil || platform.Architecture == "" || path == "" {
			return nil, fmt.Errorf("%q: want OS/ARCH=BINARY", binary)
		}
		image, err := imageOf(path, platform, version)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", target, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func imageOf(binary string, platform *v1.Platform, version string) (v1.Image, error) {
	layer, err := layerOf(binary)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       user,
			Entrypoint: []string{"/" + program},
			Labels: map[string]string{
				"org.opencontainers.image.title":   program,
				"org.opencontainers.image.version": version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(binary) //nolint:gosec // The caller chooses what to pack.
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	for _, file := range []struct {
		header  tar.Header
		content []byte
	}{
		{tar.Header{Name: program, Mode: 0o555}, content},
		// Without these entries, each runtime would choose the folders' modes.
		{tar.Header{Name: "etc/", Typeflag: tar.TypeDir, Mode: 0o755}, nil},
		{tar.Header{Name: "etc/ssl/", Typeflag: tar.TypeDir, Mode: 0o755}, nil},
		{tar.Header{Name: "etc/ssl/certs/", Typeflag: tar.TypeDir, Mode: 0o755}, nil},
		{tar.Header{Name: rootsFile, Mode: 0o644}, publicRoots()},
	} {
		file.header.Size = int64(len(file.content))
		if err := files.WriteHeader(&file.header); err != nil {
			return nil, err
		}
		if _, err := files.Write(file.content); err != nil {
			return nil, err
		}
	}
	if err := files.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
