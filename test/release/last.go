package release

import (
	"context"
	"os"

	"github.com/restamp/restamp/test/toolbox"
)

const (
	// FirstCommit is the oldest release. What it stored must open in every later one.
	FirstCommit = "0fe17c2ac6139f45e24ec534429ba29b8f61e71a"
	// LastCommit is the release that users upgrade from. Move it after each release.
	LastCommit = "af0119f432cc77457cef288da7a02d2041efaa88"
)

// BuildAt returns the binary and the manifests of a release.
func BuildAt(ctx context.Context, commit string) (toolbox.Product, error) {
	box, err := toolbox.Open(os.Stderr)
	if err != nil {
		return toolbox.Product{}, err
	}
	return box.ProductAt(ctx, commit)
}
