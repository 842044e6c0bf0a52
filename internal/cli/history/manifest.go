package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// A restoration is a live ConfigMap, and the earlier content of those of its keys that differ.
type restoration struct {
	meta *metav1.ObjectMeta
	live source.Data
	// earlier is nil for a key that has been added since.
	earlier map[string]*value
}

type value struct {
	bytes  []byte
	binary bool
}

func valueOf(data source.Data, key string) *value {
	content, found := data.Values[key]
	if !found {
		return nil
	}
	return &value{content, slices.Contains(data.Binary, key)}
}

func (v *value) equal(other *value) bool {
	return v == other || v != nil && other != nil && bytes.Equal(v.bytes, other.bytes)
}

// printManifests prints each ConfigMap that differs from the workloads' copies, with the content of those.
func (o *DiffOptions) printManifests(ctx context.Context, workloads []inspect.Standing) error {
	var lastChanges []*inspect.LastChange
	for _, ref := range o.Selection.Sources() {
		dependents, err := o.Reader.Dependents(ctx, cluster.SourceTarget(ref))
		if err != nil {
			return err
		}
		lastChanges = append(lastChanges, dependents.LastChange())
	}

	all := map[api.Ref]*restoration{}
	for _, w := range workloads {
		if !w.View.Pinned() {
			continue
		}
		from, err := o.revisionToRestore(ctx, w, lastChanges)
		if err == nil {
			err = o.addCopies(ctx, from, all)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.Name().Local(), err)
		}
	}
	maps.DeleteFunc(all, func(_ api.Ref, r *restoration) bool { return len(r.earlier) == 0 })
	if len(all) == 0 {
		return errors.New("no copy has earlier content of a ConfigMap; only a pinned workload keeps one")
	}

	for _, ref := range slices.SortedFunc(maps.Keys(all), api.Ref.Compare) {
		// YAML escapes whatever a terminal would act on.
		text, err := yaml.Marshal(all[ref].manifest())
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(o.Printer.Out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// revisionToRestore is that of --from, or else the one that the workload has after an undo.
func (o *DiffOptions) revisionToRestore(
	ctx context.Context, w inspect.Standing, lastChanges []*inspect.LastChange,
) (*revision.Revision, error) {
	revisions, err := o.Reader.Revisions(ctx, cluster.TargetOf(w))
	if err != nil {
		return nil, err
	}
	named, err := sideNamed(o.from, revisions)
	if err != nil || o.fromGiven {
		return named.revision, err
	}

	// The sources that it has not rolled for have their earlier content in the present revision.
	dependent := inspect.DescribedWorkload{Standing: w}
	dependent.Description, _ = o.Reader.Confirm(ctx, w, o.Reader.Describe(ctx, w), &cluster.Comparison{})
	changes := []*inspect.LastChange{nil}
	if len(lastChanges) > 0 {
		changes = lastChanges
	} else if dependent.Description.Due != nil {
		changes = nil
	}
	for _, change := range changes {
		if plan := o.Reader.PlanUndo(ctx, dependent, change); plan.To != nil {
			return plan.To, nil
		}
	}
	return named.revision, nil
}

func (o *DiffOptions) addCopies(ctx context.Context, from *revision.Revision, all map[api.Ref]*restoration) error {
	for _, c := range pin.Copies(from) {
		if c.Use.Kind != api.ConfigMap || !o.compares(c.Use.Ref) {
			continue
		}
		_, earlier, err := source.Get(ctx, o.Reader.Kube, c.Ref)
		if err != nil {
			return fmt.Errorf("reading revision %d's copy of %s: %w", from.Number, c.Pin.Ref, err)
		}
		if all[c.Use.Ref] == nil {
			meta, live, err := source.Get(ctx, o.Reader.Kube, c.Use.Ref)
			if err != nil {
				return err
			}
			all[c.Use.Ref] = &restoration{meta: meta, live: live, earlier: map[string]*value{}}
		}
		if err := all[c.Use.Ref].add(earlier, c.Use.Keys); err != nil {
			return err
		}
	}
	return nil
}

// add takes a copy, which has only the keys that its workload consumes.
func (r *restoration) add(earlier source.Data, consumed source.KeySet) error {
	keys := consumed.List()
	if consumed == "" {
		keys = api.Union(slices.Collect(maps.Keys(earlier.Values)), slices.Collect(maps.Keys(r.live.Values)))
	}
	for _, key := range keys {
		then := valueOf(earlier, key)
		if then.equal(valueOf(r.live, key)) {
			continue
		}
		if other, found := r.earlier[key]; found && !other.equal(then) {
			return fmt.Errorf("its copy and another workload's differ in the key %s: name one workload", key)
		}
		r.earlier[key] = then
	}
	return nil
}

// A manifest is a ConfigMap for kubectl apply, which removes a key that is null.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta  `json:"metadata"`
	Data            map[string]*string `json:"data,omitempty"`
	BinaryData      map[string][]byte  `json:"binaryData,omitempty"`
}

// manifest has all that is live too, since kubectl apply removes what its last manifest had and this one lacks.
func (r *restoration) manifest() manifest {
	m := manifest{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		Metadata:   metav1.ObjectMeta{Namespace: r.meta.Namespace, Name: r.meta.Name},
		Data:       map[string]*string{},
		BinaryData: map[string][]byte{},
	}
	m.Metadata.Labels = withoutHold(r.meta.Labels)
	m.Metadata.Annotations = withoutHold(r.meta.Annotations)
	delete(m.Metadata.Annotations, corev1.LastAppliedConfigAnnotation)

	values := map[string]*value{}
	for key := range r.live.Values {
		values[key] = valueOf(r.live, key)
	}
	maps.Copy(values, r.earlier)
	for key, v := range values {
		if slices.Contains(r.live.Binary, key) {
			m.BinaryData[key] = nil
		} else if _, isLive := r.live.Values[key]; isLive {
			m.Data[key] = nil
		}
		if v != nil && v.binary {
			m.BinaryData[key] = v.bytes
		} else if v != nil {
			m.Data[key] = new(string(v.bytes))
		}
	}
	return m
}

func withoutHold(all map[string]string) map[string]string {
	kept := maps.Clone(all)
	for _, key := range setting.HoldKeys(all) {
		delete(kept, key)
	}
	return kept
}
