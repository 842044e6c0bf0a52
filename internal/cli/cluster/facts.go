package cluster

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/order"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// Describe reads the facts about a workload, and says where it stands.
func (r *Reader) Describe(ctx context.Context, s inspect.Standing) inspect.Description {
	if s.Object.TemplateFrom() == "" || s.OutOfScope() {
		return inspect.Describe(r.facts(ctx, s))
	}
	holder, err := r.Holder(ctx, s)
	if err != nil {
		return inspect.DescribeReferrer(s, inspect.Holder{Unread: Why(err)})
	}
	return inspect.DescribeReferrer(s, inspect.Holder{Standing: holder, Description: r.Describe(ctx, holder)})
}

func (r *Reader) facts(ctx context.Context, s inspect.Standing) inspect.Facts {
	if s.SettingsUnknown() {
		r.noteUnknownSettings()
	}
	f := inspect.Facts{Standing: s, Now: r.Now}
	f.Sources = r.sources(ctx, s)
	f.Namespace = r.Namespace(ctx, s.View.Namespace)
	if s.Record() == nil {
		return f
	}

	if s.Installation != nil {
		f.OwnNamespace = r.Namespace(ctx, s.Installation.OwnNamespace)
	}
	referrers, err := r.referrers(ctx, s)
	if err != nil {
		f.ReferrersUnlisted = Why(err)
	}
	f.Referrers = referrers
	f.Before, f.OrderComplaints = r.before(ctx, s.View.WithReferrers(referrers), s.Installation)
	if inspect.NeedsPods(s, r.Now) {
		f.StatefulSet, f.Pods = r.statefulSetPods(ctx, s)
	}
	immutable := inspect.ImmutableSources(f)
	if len(immutable) > 0 {
		f.Holders = r.holders(ctx, s.View.Namespace)
	}
	hasOlderHolders := func(ref api.Ref) bool {
		return len(f.Holders.NodesBefore(ref, f.Sources[ref].CreationTimestamp.Time)) > 0
	}
	if inspect.HasDoubts(s) || inspect.IsReloading(s) || slices.ContainsFunc(immutable, hasOlderHolders) || r.NamePods {
		f.Staying, f.PodsUnlisted = r.stayingPods(ctx, s)
	}
	if s.View.Pins != "" {
		f.PodsWithoutPins = r.podsWithoutPins(ctx, s.View.Namespace)
	}
	if s.Record().RolledBack() {
		f.WithoutCopy = r.withoutCopy(ctx, s)
	}
	return f
}

func (r *Reader) sources(ctx context.Context, s inspect.Standing) map[api.Ref]*metav1.ObjectMeta {
	sources := map[api.Ref]*metav1.ObjectMeta{}
	for _, use := range s.View.Uses {
		meta, err := r.Meta(ctx, SourceTarget(use.Ref))
		if err != nil && !apierrors.IsNotFound(err) {
			const note = "the %s in namespace %s: %s, so they are shown as restamp last recorded them"
			r.Unchecked.Addf(note, use.Kind.Resource(), use.Namespace, Why(err))
			continue
		}
		sources[use.Ref] = meta
	}
	return sources
}

func (r *Reader) statefulSetPods(ctx context.Context, s inspect.Standing) (*appsv1.StatefulSet, []pods.Pod) {
	name := s.Name()
	set, err := r.Kube.AppsV1().StatefulSets(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	var owned []pods.Pod
	if err == nil {
		owned, err = pods.Owned(ctx, r.Kube, s.Object)
	}
	if err != nil {
		r.Unchecked.Addf("the pods of %s: %s", name.Qualified(), Why(err))
		return nil, nil
	}
	return set, owned
}

// stayingPods finds none for a workload whose pods the watcher cannot tell either.
func (r *Reader) stayingPods(ctx context.Context, s inspect.Standing) (staying []pods.Pod, unlisted string) {
	staying, err := pods.Staying(ctx, r.Kube, s.Object)
	if err != nil && !errors.Is(err, pods.ErrUnknowable) {
		r.Unchecked.Addf("the pods of %s: %s", s.Name().Qualified(), Why(err))
		return nil, Why(err)
	}
	return staying, ""
}

func (r *Reader) holders(ctx context.Context, namespace string) pods.Holders {
	holders, err := r.objects.holders.get(namespace, func() (pods.Holders, error) {
		holders := pods.Holders{}
		return holders, pods.Each(ctx, r.Kube, namespace, "", holders.AddAll)
	})
	if err != nil {
		r.Unchecked.Addf("whether nodes serve old content of immutable sources in namespace %s: %s", namespace, Why(err))
	}
	return holders
}

// NoteOtherConsumers is for a command that takes a source for its dependents.
func (r *Reader) NoteOtherConsumers(source Target) {
	const note = "pods that consume %s and are no dependent's, such as those of a workload that excludes it " +
		"or has not opted in, bare pods and terminating ones; this checks them all: %s"
	r.Unchecked.Addf(note, source.Local(), inspect.Restamp(source.Name, "audit"))
}

func (r *Reader) podsWithoutPins(ctx context.Context, namespace string) []*metav1.ObjectMeta {
	pods, err := r.objects.podsWithoutPins.get(namespace, func() ([]*metav1.ObjectMeta, error) {
		unpinned, err := r.ListMeta(ctx, Listing{Resource: pin.Pods(), Namespace: namespace, Selector: pin.Unpinned})
		return slices.DeleteFunc(unpinned, func(pod *metav1.ObjectMeta) bool { return !pin.Missed(pod) }), err
	})
	if err != nil {
		r.Unchecked.Addf("whether pods in namespace %s have missed their pins: %s", namespace, Why(err))
	}
	return pods
}

func (r *Reader) withoutCopy(ctx context.Context, s inspect.Standing) []string {
	sources, err := pin.WithoutCopy(ctx, r.Metadata, s.View, s.Record().LastRollout())
	if err != nil {
		r.Unchecked.Addf("whether the copies of %s still exist: %s", s.Name().Qualified(), Why(err))
	}
	return sources
}

// before follows restamp.io/after as the watcher of that installation does.
func (r *Reader) before(
	ctx context.Context, view *workload.View, installation *inspect.Installation,
) (before []*workload.View, complaints []string) {
	before, complaints, err := order.Before(view, func(name workload.Sibling) (*workload.View, error) {
		s := sibling{name.In(view.Namespace, r.Kinds()), installation}
		first, err := r.objects.siblings.get(s, func() (*workload.View, error) { return r.siblingView(ctx, s) })
		if apierrors.IsNotFound(err) || errors.Is(err, workload.ErrNotServed) {
			return nil, nil
		}
		return first, err
	})
	if err != nil {
		r.Unchecked.Addf("the workloads that come before %s: %s", view.ID, Why(err))
	}
	return before, complaints
}

// A sibling is a workload that another names in restamp.io/after, and that other's installation.
type sibling struct {
	workload.ID
	installation *inspect.Installation
}

// siblingView is nil unless that installation rolls the workload.
func (r *Reader) siblingView(ctx context.Context, s sibling) (*workload.View, error) {
	if s.Kind == nil {
		return nil, workload.ErrNotServed
	}
	if err := r.Locate(ctx, s.Kind); err != nil {
		return nil, err
	}
	named, err := r.Get(ctx, WorkloadTarget(s.Kind, s.Namespace, s.Name))
	if err != nil {
		return nil, err
	}
	holder, err := r.Holder(ctx, named)
	if err != nil || holder.Installation != s.installation || holder.Enrolment() != workload.In {
		return nil, err
	}
	referrers, _ := r.referrers(ctx, holder) // Without them, only its own restamp.io/after counts.
	return holder.View.WithReferrers(referrers), nil
}
