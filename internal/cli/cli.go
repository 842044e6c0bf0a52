// Package cli lists the commands for people. They have only the caller's rights, read a source's data
// only to compare it in diff, and say what they could not check.
//
// Each command, or small family, has a package below this one. Its Options hold the flags: Complete connects
// and resolves the arguments, Validate refuses what makes no sense, and Run does the work. A command reads with
// package cluster, leaves the judging to package inspect, and writes with package printer.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/audit"
	"github.com/restamp/restamp/internal/cli/doctor"
	"github.com/restamp/restamp/internal/cli/explain"
	"github.com/restamp/restamp/internal/cli/history"
	"github.com/restamp/restamp/internal/cli/hold"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/cli/roll"
	"github.com/restamp/restamp/internal/cli/status"
	"github.com/restamp/restamp/internal/cli/undo"
	"github.com/restamp/restamp/internal/cli/wait"
)

// Commands returns them all.
func Commands(program query.Program) []*cobra.Command {
	return []*cobra.Command{
		status.NewCommand(program),
		explain.NewCommand(program),
		wait.NewCommand(program),
		audit.NewCommand(program),
		history.NewCommand(program),
		history.NewDiffCommand(program),
		undo.NewCommand(program),
		hold.NewCommand(program),
		hold.NewReleaseCommand(program),
		roll.NewCommand(program),
		doctor.NewCommand(program),
	}
}
