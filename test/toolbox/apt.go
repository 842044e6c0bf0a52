package toolbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/restamp/restamp/test/process"
)

// aptPrelude gives a script APT's commands with package lists of their own, in which
// nothing counts as installed. They need no root, and change nothing on the machine.
const aptPrelude = `
mkdir -p lists/partial cache/archives/partial
: >status
get() { apt-get -o Dir::State::Lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD/cache" "$@"; }
query() { apt-cache -o Dir::State::Lists="$PWD/lists" -o Dir::State::status="$PWD/status" -o Dir::Cache="$PWD/cache" "$@"; }
get update
`

// runWithAPT runs a shell script in a scratch folder inside dir, and removes that folder.
func runWithAPT(ctx context.Context, dir, script string, env ...string) error {
	cmd := process.Command(ctx, "sh", "-ec", aptPrelude+script)
	cmd.Dir = filepath.Join(dir, "work")
	cmd.Env = append(cmd.Environ(), env...)
	if err := os.MkdirAll(cmd.Dir, 0o750); err != nil {
		return err
	}
	return errors.Join(process.Run(cmd), os.RemoveAll(cmd.Dir))
}
