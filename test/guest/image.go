package guest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// BusyBoxImage is on every node, and holds only the program /busybox. By default it sleeps, so it serves as the sandbox too.
const BusyBoxImage = "node.invalid/busybox:1"

// NextBusyBoxImage is the same under another tag, for a release to go to.
const NextBusyBoxImage = "node.invalid/busybox:2"

func writeBusyBoxImage(path, busyBox string) error {
	program, err := os.ReadFile(busyBox)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	if err := archive.WriteHeader(&tar.Header{Name: "busybox", Mode: 0o755, Size: int64(len(program))}); err != nil {
		return err
	}
	_, err = archive.Write(program)
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(content.Bytes())), nil
	})
	if err != nil {
		return err
	}

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: "amd64",
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: []string{"/busybox"}, Cmd: []string{"sleep", "1000d"}},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.MultiRefWriteToFile(path, map[name.Reference]v1.Image{
		name.MustParseReference(BusyBoxImage):     image,
		name.MustParseReference(NextBusyBoxImage): image,
	})
}
