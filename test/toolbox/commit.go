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
	// Binary is the path of the program, and Chart that of the chart's folder.
	Binary, Chart string
}

// ProductAt builds restamp from a commit of the checkout's history, given by its full hash.
func (b *Box) ProductAt(ctx context.Context, commit string) (Product, error) {
	bin, err := b.install(ctx, "restamp-"+commit, func(dir string) error {
		b.sayf("Building restamp from commit %s (once)", commit)
		source := filepath.Join(dir, "source")
		if err := b.export(ctx, commit, source); err != nil {
			return err
		}
		if err := goBuild(ctx, source, "./cmd/restamp", filepath.Join(dir, "bin", "restamp"), false); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(source, "manifests", "chart"), filepath.Join(dir, "chart")); err != nil {
			return err
		}
		// A second copy of the code would turn up in every search of the checkout.
		return os.RemoveAll(source)
	})
	if err != nil {
		return Product{}, fmt.Errorf("building restamp from commit %s: %w", commit, err)
	}
	return Product{Binary: filepath.Join(bin, "restamp"), Chart: filepath.Join(filepath.Dir(bin), "chart")}, nil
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
