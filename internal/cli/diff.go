package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/source"
)

// The sides of a diff that are not a revision's number.
const currentSide, liveSide = "current", "live"

func newDiffCommand(program Program) *cobra.Command {
	q := query{program: program}
	var from, to string
	cmd := &cobra.Command{
		Use:   "diff KIND/NAME",
		Short: "Compare the pinned config of two revisions, or of one with the live sources",
		Long: `Compare the pinned config of two revisions, or that of one with the live sources.
It prints a unified diff for a ConfigMap, and only the names of the keys for a
Secret. It reads both with your rights.`,
		Example:           examples(program.Name, "diff deploy/web", "diff deploy/web --from 3 --to 4"),
		ValidArgsFunction: q.completeNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, t, err := q.oneWorkload(cmd.Context(), args)
			if err != nil {
				return err
			}
			diff, err := in.Diff(cmd.Context(), t, from, to)
			if err != nil {
				return err
			}
			return q.print(cmd, diff)
		},
	}
	q.addTo(cmd)
	q.addOutputTo(cmd)
	cmd.Flags().StringVar(&from, "from", currentSide, "a `revision`'s number, current or live")
	cmd.Flags().StringVar(&to, "to", liveSide, "a `revision`'s number, current or live")
	return cmd
}

// A side is a revision's config or, with live set, the live sources as that revision would consume them.
type side struct {
	numbered
	live bool
}

func (s side) String() string {
	if s.live {
		return liveSide
	}
	return strconv.FormatInt(s.Number, 10)
}

func sideNamed(name string, revisions []numbered) (side, error) {
	var numbers []string
	for _, r := range revisions {
		numbers = append(numbers, side{numbered: r}.String())
		if name == numbers[len(numbers)-1] {
			return side{numbered: r}, nil
		}
	}
	name = strings.ToLower(name)
	if name != currentSide && name != liveSide {
		return side{}, fmt.Errorf("%q is none of current, live and the revisions %s", name, strings.Join(numbers, ", "))
	}
	return side{revisions[len(revisions)-1], name == liveSide}, nil
}

// Diff compares the consumed keys of each source that both sides have the content of.
func (in *inspector) Diff(ctx context.Context, t target, fromName, toName string) (*Diff, error) {
	revisions, err := in.revisions(ctx, t)
	if err != nil {
		return nil, err
	}
	from, errFrom := sideNamed(fromName, revisions)
	to, errTo := sideNamed(toName, revisions)
	if err := errors.Join(errFrom, errTo); err != nil {
		return nil, err
	}
	if from.live {
		from.numbered = to.numbered
	} else if to.live {
		to.numbered = from.numbered
	}

	d := &Diff{Format: format, Workload: t.Name, From: from.String(), To: to.String(), Keys: []KeyChange{}}
	var refs []api.Ref
	for _, use := range slices.Concat(from.uses(), to.uses()) {
		refs = append(refs, use.Ref)
	}
	slices.SortFunc(refs, api.Ref.Compare)
	compared := len(refs) == 0
	for _, ref := range slices.Compact(refs) {
		before, errBefore := in.dataOf(ctx, from, ref)
		after, errAfter := in.dataOf(ctx, to, ref)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			in.skip("%s: %s", ref.From(t.Namespace), why(err))
			continue
		}
		compared, d.Keys = true, append(d.Keys, d.compare(ref, before, after)...)
	}
	d.Unchecked = in.skipped()
	if !compared {
		return nil, fmt.Errorf("no source can be compared: %s", strings.Join(d.Unchecked, "; "))
	}
	return d, nil
}

func (s side) uses() []source.Use { return source.UsesOf(s.Namespace, &s.Template.Spec) }

// dataOf joins what the side's uses of the source have. It is empty if there is none.
func (in *inspector) dataOf(ctx context.Context, s side, ref api.Ref) (source.Data, error) {
	all, copies := source.Data{Values: map[string][]byte{}}, pin.Copies(s.Revision)
	for _, use := range s.uses() {
		i := slices.IndexFunc(copies, func(c pin.Copy) bool { return c.Use == use })
		from := ref
		switch {
		case use.Ref != ref:
			continue
		case s.live:
		case i < 0:
			return all, fmt.Errorf("revision %s did not pin it, so its content is not kept", s)
		default:
			from = copies[i].Ref
		}
		_, data, err := source.Get(ctx, in.kube, from)
		if apierrors.IsNotFound(err) && !s.live {
			return all, fmt.Errorf("revision %s has no copy of it", s)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return all, err
		}
		maps.Copy(all.Values, data.Only(source.Selection{Keys: use.Keys}).Values)
		all.Binary = append(all.Binary, data.Binary...)
	}
	return all, nil
}

func (d *Diff) compare(ref api.Ref, before, after source.Data) (changes []KeyChange) {
	for _, key := range api.Union(slices.Collect(maps.Keys(before.Values)), slices.Collect(maps.Keys(after.Values))) {
		then, had := before.Values[key]
		now, has := after.Values[key]
		change := KeyChange{Source: sourceName(ref), Key: key, Change: "changed"}
		switch {
		case !had:
			change.Change = "added"
		case !has:
			change.Change = "removed"
		case bytes.Equal(then, now):
			continue
		}
		if ref.Kind == api.ConfigMap && !slices.Contains(before.Binary, key) && !slices.Contains(after.Binary, key) {
			path := "/" + ref.From(ref.Namespace) + "/" + key
			change.Diff = udiff.Unified(d.From+path, d.To+path, asLines(then), asLines(now))
			if change.Diff == "" {
				// They differ in the last line break alone.
				change.Diff = udiff.Unified(d.From+path, d.To+path, string(then), string(now))
			}
		}
		changes = append(changes, change)
	}
	return changes
}

// asLines ends a value with a line break. Most have none, and a diff would remark on each.
func asLines(value []byte) string {
	if len(value) == 0 {
		return ""
	}
	return strings.TrimSuffix(string(value), "\n") + "\n"
}

func (d *Diff) layOut(p *page) {
	if len(d.Keys) == 0 {
		p.row(0, "No consumed key that could be compared differs between "+d.From+" and "+d.To+".")
	}
	for _, key := range d.Keys {
		if key.Diff == "" {
			p.row(0, key.Source.from(key.Source.Namespace)+": the key "+key.Key+" is "+key.Change)
		}
		for line := range strings.Lines(key.Diff) {
			p.command(0, strings.TrimSuffix(line, "\n"))
		}
	}
	layOutNotes(p, "Not compared:", d.Unchecked)
}
