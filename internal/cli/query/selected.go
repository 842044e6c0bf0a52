package query

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
)

// Selected is the part that the options of most commands share. It has their Complete and Validate.
type Selected struct {
	Flags   *Flags
	Printer printer.Printer

	Reader    *cluster.Reader
	Selection cluster.Selection
}

// AddFlagsTo declares the flags that connect and select.
func (s *Selected) AddFlagsTo(cmd *cobra.Command, program Program) {
	s.Flags = NewFlags(program)
	s.Flags.AddTo(cmd)
	s.Flags.AddSelectionTo(cmd)
	cmd.ValidArgsFunction = s.Flags.CompleteNames(SourceKinds()...)
}

// Complete connects, and resolves the arguments.
func (s *Selected) Complete(cmd *cobra.Command, args []string) (err error) {
	s.Printer.Out = cmd.OutOrStdout()
	s.Reader, s.Selection, err = s.Flags.Select(cmd, args)
	return err
}

// Validate wants some selection.
func (s *Selected) Validate() error { return s.Selection.RequireValid() }

// PrintEach prints an answer for each selected object, and takes a source for itself.
// Each answer has only its own notes of what could not be checked.
func (s *Selected) PrintEach(ctx context.Context, answer func(target cluster.Target, among int) error) error {
	targets, err := s.Reader.Objects(ctx, s.Selection)
	if err != nil {
		return err
	}
	return printer.Each(&s.Printer, targets, func(target cluster.Target) error {
		defer s.Reader.Unchecked.Clear()
		return answer(target, len(targets))
	})
}
