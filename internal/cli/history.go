package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
)

func newHistoryCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:               "history KIND/NAME",
		Short:             "List a workload's revisions, each with its cause and what differed",
		Example:           examples(program.Name, "history deploy/web"),
		ValidArgsFunction: q.completeNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, t, err := q.oneWorkload(cmd.Context(), args)
			if err != nil {
				return err
			}
			revisions, err := in.revisions(cmd.Context(), t)
			if err != nil {
				return err
			}
			return q.print(cmd, historyOf(t.Name, revisions))
		},
	}
	q.addTo(cmd)
	q.addOutputTo(cmd)
	return cmd
}

// numbered is a revision with what the commands work out from it.
type numbered struct{ *revision.Revision }

// revisions has at least one, and the present one last.
// For a Deployment whose template an Argo Rollout runs, they are the Rollout's.
func (in *inspector) revisions(ctx context.Context, t target) (all []numbered, err error) {
	if !t.workload.HasRevisions() {
		return nil, fmt.Errorf("restamp does not know where a %s keeps its revisions", t.Kind)
	}
	o, err := in.get(ctx, t)
	if err != nil {
		return nil, err
	}
	owner := revision.Owner{Kind: t.workload, Namespace: t.Namespace, UID: o.Metadata.UID}
	if referrers, _ := in.referrersOf(ctx, o); len(referrers) > 0 {
		owner.UID = referrers[0].UID
	}
	err = revision.Each(ctx, in.kube, owner, func(r *revision.Revision) { all = append(all, numbered{r}) })
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s has no revision yet", t.from(t.Namespace))
	}
	slices.SortFunc(all, func(a, b numbered) int { return cmp.Compare(a.Number, b.Number) })
	return all, err
}

func historyOf(name Name, revisions []numbered) *History {
	h := &History{Format: format, Workload: name}
	for i, r := range revisions {
		next := Revision{
			Number: r.Number, Created: r.CreationTimestamp.UTC(), Cause: r.Annotations[api.ChangeCauseAnnotation],
			Pinned: sourceNames(r.pins().Refs(), r.Namespace),
		}
		if i > 0 {
			before := revisions[i-1]
			next.Images, next.Sources = api.Without(
				r.images(),
				before.images(),
			), sourceNames(
				before.changedSources(r),
				r.Namespace,
			)
			next.Template = !equality.Semantic.DeepEqual(before.bareTemplate(), r.bareTemplate())
		}
		h.Revisions = append(h.Revisions, next)
	}
	return h
}

func (r numbered) pins() api.PinList {
	return api.Pins(r.Template.Annotations[api.PinsAnnotation]).Parse()
}

// content is what the revision is known to have.
// The record on a revision that an undo has brought back has the live content instead.
func (r numbered) content() *api.Record {
	known := &api.Record{Key: r.pins().Key}
	for _, p := range r.pins().Sources {
		known.Entries = append(known.Entries, api.Entry{Ref: p.Ref, Keys: p.Keys, Digest: p.Digest})
	}
	record, err := api.ParseRecord(r.Annotations[api.RecordAnnotation])
	if err == nil && cmp.Or(known.Key, record.Key) == record.Key {
		for _, entry := range record.Entries {
			if _, pinned := known.Find(entry); !pinned && !slices.Contains(record.Declined(), entry.Ref) {
				known.Entries = append(known.Entries, entry)
			}
		}
		known.Key = record.Key
	}
	return known
}

// changedSources has none across a change of key, where digests cannot be compared.
func (r numbered) changedSources(next numbered) []string {
	if before, after := r.content(), next.content(); before.Key == after.Key {
		return api.Union(api.ChangedSources(before, after), nil)
	}
	return nil
}

func (r numbered) images() (images []string) {
	for _, container := range slices.Concat(r.Template.Spec.InitContainers, r.Template.Spec.Containers) {
		images = append(images, container.Image)
	}
	return images
}

// bareTemplate leaves out the images, and what restamp and the controllers add.
func (r numbered) bareTemplate() *corev1.PodTemplateSpec {
	template := revision.AsWritten(&r.Template)
	delete(template.Annotations, api.HashAnnotation)
	delete(template.Annotations, api.PinsAnnotation)
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			containers[i].Image = ""
		}
	}
	return template
}

func (h *History) layOut(p *page) {
	p.row(0, "REVISION", "AGE", "PINNED", "WHAT DIFFERED, AND WHY")
	for _, r := range h.Revisions {
		var parts []string
		for _, image := range r.Images {
			parts = append(parts, "image "+image)
		}
		if r.Template {
			parts = append(parts, "the pod template")
		}
		for _, source := range r.Sources {
			parts = append(parts, source.from(h.Workload.Namespace))
		}
		text := cmp.Or(strings.Join(parts, ", "), none)
		if r.Cause != "" {
			text += " (" + r.Cause + ")"
		}
		p.row(
			0,
			strconv.FormatInt(r.Number, 10),
			duration.HumanDuration(time.Since(r.Created)),
			map[bool]string{true: "yes", false: "no"}[len(r.Pinned) > 0],
			text,
		)
	}
}
