package toolbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/restamp/restamp/test/process"
)

// A Product is restamp as one commit has it.
type Product struct {
	// Binary is the path of the program. Chart and Plain are the folders of the chart and the plain YAML.
	Binary, Chart, Plain string
}

// ProductAt builds restamp from a commit of the checkout's history, given by its full hash.
func (b *Box) ProductAt(ctx context.Context, commit string) (Product, error) {
	bin, err := b.install(ctx, "product-"+commit, func(dir string) error {
		b.sayf("Building restamp from commit %s (once)", commit)
		source := filepath.Join(dir, "source")
		if err := b.export(ctx, commit, source); err != nil {
			return err
		}
		if err := goBuild(ctx, source, "./cmd/restamp", filepath.Join(dir, "bin", "restamp"), false); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(source, "manifests"), filepath.Join(dir, "manifests")); err != nil {
			return err
		}
		// A second copy of the code would turn up in every search of the checkout.
		return os.RemoveAll(source)
	})
	if err != nil {
		return Product{}, fmt.Errorf("building restamp from commit %s: %w", commit, err)
	}
	manifests := filepath.Join(filepath.Dir(bin), "manifests")
	return Product{
		Binary: filepath.Join(bin, "restamp"),
		Chart:  filepath.Join(manifests, "chart"),
		Plain:  filepath.Join(manifests, "plain"),
	}, nil
}

// ImageAt builds the image of a commit, under the tag, and returns the path of its archive.
func (b *Box) ImageAt(ctx context.Context, commit, tag string) (string, error) {
	const file = "image.tar"
	bin, err := b.install(ctx, "image-"+tag+"-"+commit, func(dir string) error {
		b.sayf("Building the image of commit %s (once)", commit)
		source := filepath.Join(dir, "source")
		if err := b.export(ctx, commit, source); err != nil {
			return err
		}
		if err := makeImage(ctx, source, tag, filepath.Join(dir, file)); err != nil {
			return err
		}
		return os.RemoveAll(source)
	})
	if err != nil {
		return "", fmt.Errorf("building the image of commit %s: %w", commit, err)
	}
	return filepath.Join(filepath.Dir(bin), file), nil
}

// Image builds the image of the checkout as it is now, under the tag, into the archive at path.
func (b *Box) Image(ctx context.Context, tag, path string) error {
	b.sayf("Building the image")
	return makeImage(ctx, b.root, tag, path)
}

func makeImage(ctx context.Context, source, tag, path string) error {
	return process.Run(process.Command(ctx, "make", "-C", source, "image",
		"PLATFORMS=linux/amd64", "IMAGE=", "VERSION="+tag, "IMAGE_FILE="+path))
}

// export writes the files of a commit to dir.
func (b *Box) export(ctx context.Context, commit, dir string) error {
	if err := process.Run(process.Command(ctx, "git", "-C", b.root, "cat-file", "-e", commit+"^{commit}")); err != nil {
		return fmt.Errorf("git cannot find that commit; use a clone with the full history (git fetch --unshallow): %w", err)
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	archive := filepath.Join(dir, "commit.tar")
	if err := process.Run(process.Command(ctx, "git", "-C", b.root, "archive", "--output", archive, commit)); err != nil {
		return err
	}
	return process.Run(process.Command(ctx, "tar", "-xf", archive, "-C", dir))
}
