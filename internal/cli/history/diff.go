package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/cli/printer"
	"github.com/restamp/restamp/internal/cli/query"
	"github.com/restamp/restamp/internal/inspect"
)

// DiffOptions are those of restamp diff. It selects as restamp history does.
type DiffOptions struct {
	Options
	from, to  string
	fromGiven bool
	manifest  bool
}

// NewDiffCommand returns restamp diff.
func NewDiffCommand(program query.Program) *cobra.Command {
	o := &DiffOptions{}
	cmd := &cobra.Command{
		Use:   "diff " + query.Usage,
		Short: "Compare the pinned config of two revisions, or of one with the live sources",
		Long: `Compare the pinned config of two revisions, or that of one with the live sources.
It prints a unified diff for a ConfigMap, and only the names of the keys for a
Secret. It reads both with your rights. A source stands for its dependents.`,
		Example: program.Examples(
			"diff deploy/web",
			"diff deploy/web --from 3 --to 4",
			"diff cm/shared --manifest | kubectl apply -f -",
		),
		RunE: query.RunE(o),
	}
	o.AddFlagsTo(cmd, program)
	o.Printer.AddFlagTo(cmd)
	cmd.Flags().StringVar(&o.from, "from", currentSide, "a `revision`'s number, current or live")
	cmd.Flags().StringVar(&o.to, "to", liveSide, "a `revision`'s number, current or live")
	cmd.Flags().BoolVar(&o.manifest, "manifest", false,
		"print each ConfigMap that differs, as it was in --from or else before its last change, for kubectl apply")
	cmd.MarkFlagsMutuallyExclusive("manifest", "to")
	cmd.MarkFlagsMutuallyExclusive("manifest", "output")
	return cmd
}

// Complete connects, and resolves the arguments.
func (o *DiffOptions) Complete(cmd *cobra.Command, args []string) error {
	o.fromGiven = cmd.Flags().Changed("from")
	return o.Options.Complete(cmd, args)
}

// Run prints a diff for each workload, or else the manifests.
func (o *DiffOptions) Run(ctx context.Context) error {
	workloads, err := o.Reader.FindSome(ctx, o.Selection)
	if err != nil {
		return err
	}
	if o.manifest {
		return o.printManifests(ctx, workloads)
	}
	if pinned := slices.DeleteFunc(slices.Clone(workloads), isNotPinned); len(pinned) > 0 && !o.Selection.OnlyNames() {
		workloads = pinned
	}
	return printer.Each(&o.Printer, workloads, func(w inspect.Standing) error {
		defer o.Reader.Unchecked.Clear()
		o.Printer.Title(w.Name().From(o.Selection.Namespace), len(workloads))
		return o.printDiff(ctx, cluster.TargetOf(w))
	})
}

func isNotPinned(w inspect.Standing) bool { return !w.View.Pinned() }

// compares reports whether the source is among those that are selected, if any is.
func (o *DiffOptions) compares(ref api.Ref) bool {
	sources := o.Selection.Sources()
	return len(sources) == 0 || slices.Contains(sources, ref)
}

// printDiff compares the consumed keys of each source that both sides have the content of.
func (o *DiffOptions) printDiff(ctx context.Context, target cluster.Target) error {
	from, to, err := o.sides(ctx, target)
	if err != nil {
		return err
	}

	diff := &inspect.Diff{
		Format:   inspect.Format,
		Workload: target.Name,
		From:     from.String(),
		To:       to.String(),
		Keys:     []inspect.KeyChange{},
	}
	sources := slices.DeleteFunc(sourcesOf(from, to), func(ref api.Ref) bool { return !o.compares(ref) })
	compared := 0
	for _, ref := range sources {
		before, beforeErr := from.data(ctx, o.Reader.Kube, ref)
		after, afterErr := to.data(ctx, o.Reader.Kube, ref)
		if err := cmp.Or(beforeErr, afterErr); err != nil {
			o.Reader.Unchecked.Addf("%s: %s", ref.From(target.Namespace), cluster.Why(err))
			continue
		}
		diff.Add(ref, before, after)
		compared++
	}
	diff.Unchecked = o.Reader.Unchecked.Notes()
	if compared == 0 && len(sources) > 0 {
		return fmt.Errorf("no source can be compared: %s", strings.Join(diff.Unchecked, "; "))
	}
	return o.Printer.Diff(diff)
}

// sides resolves --from and --to. The live sources are taken as the other side's revision consumes them.
func (o *DiffOptions) sides(ctx context.Context, target cluster.Target) (from, to side, err error) {
	revisions, err := o.Reader.Revisions(ctx, target)
	if err != nil {
		return side{}, side{}, err
	}
	from, fromErr := sideNamed(o.from, revisions)
	to, toErr := sideNamed(o.to, revisions)
	if from.live {
		from.revision = to.revision
	} else if to.live {
		to.revision = from.revision
	}
	return from, to, errors.Join(fromErr, toErr)
}

func sourcesOf(from, to side) []api.Ref {
	var refs []api.Ref
	for _, use := range slices.Concat(from.uses(), to.uses()) {
		refs = append(refs, use.Ref)
	}
	slices.SortFunc(refs, api.Ref.Compare)
	return slices.Compact(refs)
}
