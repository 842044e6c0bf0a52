package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
)

// holdManager owns the holds that the command sets.
// Flux removes what kubectl has set, and leaves other managers' fields.
const holdManager = "restamp-hold"

func newHoldCommand(program Program) *cobra.Command {
	q := query{program: program}
	var hold api.Hold
	var until string
	cmd := &cobra.Command{
		Use:   "hold (KIND/NAME ... | -l SELECTOR)",
		Short: "Keep rollouts for later, on a workload, a source or a namespace",
		Long: `Keep rollouts for later: a workload's, those for a change of a ConfigMap or
Secret, or all in a namespace. A hold on restamp's own namespace holds everything.
Unlike one from kubectl annotate, this hold outlasts Flux's cleanup.`,
		Example: examples(
			program.Name,
			`hold deploy/web --reason "incident 212"`,
			"hold secret/db --until 2h",
			"hold namespace/shop --until 2027-01-04",
		),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if hold.Until, err = parseUntil(until, time.Now()); err != nil {
				return fmt.Errorf("--until: %w", err)
			}
			return q.eachTarget(
				cmd,
				args,
				func(in *inspector, t target) ([]string, error) { return in.Hold(cmd.Context(), t, hold) },
			)
		},
	}
	q.addTargetsTo(cmd)
	cmd.Flags().StringVar(&hold.Reason, "reason", "", "why, for those who meet the hold")
	cmd.Flags().StringVar(&until, "until", "", "when the hold ends by itself: a duration, a `time`, or a date, "+
		"which means the end of that day in UTC")
	return cmd
}

func newReleaseCommand(program Program) *cobra.Command {
	q := query{program: program}
	cmd := &cobra.Command{
		Use:     "release (KIND/NAME ... | -l SELECTOR)",
		Short:   "Lift a hold, so that the rollouts that waited for it start",
		Example: examples(program.Name, "release deploy/web", "release namespace/shop"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return q.eachTarget(
				cmd,
				args,
				func(in *inspector, t target) ([]string, error) { return in.Release(cmd.Context(), t) },
			)
		},
	}
	q.addTargetsTo(cmd)
	return cmd
}

func parseUntil(text string, now time.Time) (time.Time, error) {
	until, err := api.ParseTime(text)
	if d, noDuration := api.ParseDuration(text); noDuration == nil {
		until, err = now.Add(d+time.Second-1).UTC().Truncate(time.Second), nil
	}
	switch {
	case text == "":
		return time.Time{}, nil
	case err != nil:
		return until, fmt.Errorf(`%w, or a duration such as "2h"`, err)
	case !until.After(now):
		return until, errors.New(until.Format(time.RFC3339) + " has passed")
	}
	return until, nil
}

func (q *query) addTargetsTo(cmd *cobra.Command) {
	q.addTo(cmd)
	q.addSelectorTo(cmd)
	cmd.ValidArgsFunction = q.completeNames(append(sourceKinds(), api.NamespaceKind)...)
}

// eachTarget goes on after an error, so that one mistyped name leaves no other object unheld.
func (q *query) eachTarget(
	cmd *cobra.Command,
	args []string,
	act func(*inspector, target) (lines []string, err error),
) error {
	in, err := q.inspector(cmd.Context())
	if err != nil {
		return err
	}
	targets, err := in.targets(cmd.Context(), args)
	if err == nil && (len(args) == 0 || q.selector != "") {
		targets, err = q.selected(cmd.Context(), in, args)
	}
	for _, t := range targets {
		lines, failure := act(in, t)
		for _, line := range lines {
			fmt.Fprintln(cmd.OutOrStdout(), Plain(line))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func (q *query) selected(ctx context.Context, in *inspector, args []string) (targets []target, err error) {
	s, err := q.selection(ctx, in, args)
	if err != nil {
		return nil, err
	}
	found, err := in.findSome(ctx, s)
	for _, one := range found {
		targets = append(targets, workloadTarget(one.Kind, one.Metadata.Namespace, one.Metadata.Name))
	}
	return targets, err
}

// Hold applies the hold server-side, which makes it an owner even of a hold that kubectl has set before.
func (in *inspector) Hold(ctx context.Context, t target, hold api.Hold) (lines []string, err error) {
	before, err := in.lookUp(ctx, t.resource, t.Namespace, t.Name.Name)
	if err != nil {
		return nil, err
	}
	wanted := map[string]string{api.HoldAnnotation: "true"}
	if hold.Reason != "" {
		wanted[api.HoldReasonAnnotation] = hold.Reason
	}
	if !hold.Until.IsZero() {
		wanted[api.HoldUntilAnnotation] = hold.Until.Format(time.RFC3339)
	}
	// The UID keeps the apply from creating an object that has just been deleted.
	after, err := in.patchMetadata(ctx, t, types.ApplyPatchType, metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: t.resource.GroupVersion().String(), Kind: t.apiKind},
		ObjectMeta: metav1.ObjectMeta{Name: t.Name.Name, UID: before.UID, Annotations: wanted},
	})
	if err == nil {
		// An earlier hold's end must not cut this one short.
		after, err = in.dropHoldKeys(ctx, t, after, wanted)
	}
	if err != nil {
		return nil, err
	}
	rule := api.Rule{Policy: api.PolicyOf(after), Namespace: t.Namespace, Kind: t.Kind, Name: t.Name.Name}
	for _, set := range in.holdsOf([]api.Rule{rule}) {
		lines = append(lines, t.from(t.Namespace)+" "+set.describe())
	}
	return append(lines, declaredBy(before, "may set it back")...), nil
}

// Release removes whatever looks like a hold, and names the holds that still bear on a workload.
func (in *inspector) Release(ctx context.Context, t target) (lines []string, err error) {
	before, err := in.lookUp(ctx, t.resource, t.Namespace, t.Name.Name)
	if err == nil {
		_, err = in.dropHoldKeys(ctx, t, before, nil)
	}
	if err != nil {
		return nil, err
	}
	lines = []string{t.from(t.Namespace) + " had no hold"}
	if api.HoldOf(before) != nil {
		lines = append([]string{t.from(t.Namespace) + " is released"}, declaredBy(before, "may bring it back")...)
	}
	if t.workload != nil {
		in.forget()
		e, err := in.Explain(ctx, t)
		if err != nil {
			return lines, err
		}
		for _, hold := range e.Workload.Holds {
			lines = append(lines, "  but "+hold.from(t.Namespace)+" still "+hold.describe())
		}
	}
	return lines, nil
}

// declaredBy warns of the tools whose manifests have the hold annotation.
func declaredBy(object *metav1.ObjectMeta, consequence string) (lines []string) {
	for _, write := range object.ManagedFields {
		if write.Operation == metav1.ManagedFieldsOperationApply && write.Manager != holdManager &&
			api.Owns(write, api.HoldAnnotation) {
			lines = append(
				lines,
				fmt.Sprintf(
					"  %s applies %s too, and %s: change it in the manifest",
					write.Manager,
					api.HoldAnnotation,
					consequence,
				),
			)
		}
	}
	return lines
}

// dropHoldKeys removes the labels and annotations of a hold, but for the annotations to keep.
func (in *inspector) dropHoldKeys(
	ctx context.Context,
	t target,
	object *metav1.ObjectMeta,
	keep map[string]string,
) (*metav1.ObjectMeta, error) {
	nulls := func(keys []string) map[string]*string {
		set := map[string]*string{}
		for _, key := range keys {
			set[key] = nil
		}
		return set
	}
	labels := api.HoldKeys(object.Labels)
	annotations := slices.DeleteFunc(api.HoldKeys(object.Annotations), func(key string) bool { return keep[key] != "" })
	if len(labels)+len(annotations) == 0 {
		return object, nil
	}
	return in.patchMetadata(
		ctx,
		t,
		types.MergePatchType,
		map[string]map[string]map[string]*string{"metadata": {"labels": nulls(labels), "annotations": nulls(annotations)}},
	)
}

// patchMetadata asks for metadata in return, so that no source's data reaches the caller.
func (in *inspector) patchMetadata(
	ctx context.Context,
	t target,
	patchType types.PatchType,
	patch any,
) (*metav1.ObjectMeta, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: holdManager}
	if patchType == types.ApplyPatchType {
		options.Force = new(true)
	}
	patched, err := in.metadata.Resource(t.resource).
		Namespace(t.Namespace).
		Patch(ctx, t.Name.Name, patchType, body, options)
	if err != nil {
		return nil, err
	}
	return &patched.ObjectMeta, nil
}
