package release

import (
	"context"
	"os"

	"github.com/restamp/restamp/test/toolbox"
)

// lastCommit is the release that users upgrade from. Move it after each release.
const lastCommit = "0fe17c2ac6139f45e24ec534429ba29b8f61e71a"

// BuildLast returns the binary and the chart of the last release.
func BuildLast(ctx context.Context) (toolbox.Product, error) {
	box, err := toolbox.Open(os.Stderr)
	if err != nil {
		return toolbox.Product{}, err
	}
	return box.ProductAt(ctx, lastCommit)
}
