package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/restamp/restamp/test/process"
)

// ModuleDir downloads a Go module, given as PATH@VERSION, for the files in it. It checks the module's sum.
func ModuleDir(ctx context.Context, module, sum string) (string, error) {
	download := process.Command(ctx, "go", "mod", "download", "-json", module)
	// Inside a module, it would add to go.sum.
	download.Dir = os.TempDir()
	out, err := download.Output()
	var found struct{ Dir, Sum string }
	if err == nil {
		err = json.Unmarshal(out, &found)
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("%v: %w\n%s", download, err, out)
	case found.Sum != sum:
		return "", fmt.Errorf("%s has the checksum %s, want %s", module, found.Sum, sum)
	}
	return found.Dir, nil
}
