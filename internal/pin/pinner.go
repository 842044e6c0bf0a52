package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// concurrency bounds one pod's requests in flight, and the copies that are in memory for all pods.
const concurrency = 4

// Config is what a Pinner needs.
type Config struct {
	Pinning          workload.Pinning
	Kinds            []*workload.Kind
	Modes            workload.Modes
	WorkloadSelector labels.Selector
	Client           kubernetes.Interface
	Metadata         metadata.Interface
	Key              func() *keyring.Key
}

// A Pinner points pods at their copies. It keeps nothing between pods.
type Pinner struct {
	Config
	copying *semaphore.Weighted
}

// NewPinner returns nil if pinning is off.
func NewPinner(config Config) *Pinner {
	if !config.Pinning.On() {
		return nil
	}
	return &Pinner{config, semaphore.NewWeighted(concurrency)}
}

// Pin edits a pod that is being created. A reference for which there is no right copy stays on the
// live source, as it would without pinning. The pod then says why, and so does the error.
func (p *Pinner) Pin(ctx context.Context, pod *corev1.Pod, dryRun bool) error {
	if metav1.HasLabel(pod.ObjectMeta, api.PinnedLabel) || metav1.HasAnnotation(pod.ObjectMeta, api.PinMissedAnnotation) {
		// Another shard has dealt with it.
		return nil
	}
	rev, err := revisionOf(ctx, p.Client, pod)
	var owner, holder *workload.Object
	if err == nil {
		owner, holder, err = p.workloadOf(ctx, rev)
	}
	if err == nil {
		err = p.checkOptIn(ctx, holder)
	}
	switch {
	case errors.Is(err, errUnmanaged):
		// Nothing would ever roll it, so it has to get the live config. A template keeps its pins on opting out, since dropping them would restart the pods.
		metav1.SetMetaDataLabel(&pod.ObjectMeta, api.PinnedLabel, "false")
		return nil
	case err != nil:
	case !p.WorkloadSelector.Matches(labels.Set(holder.Metadata.Labels)):
		return nil
	default:
		wanted := !dryRun && !rev.Idle && ptr.Deref(owner.Spec.Replicas, 1) > 0 && rev.DeletionTimestamp == nil
		err = p.point(ctx, pod, rev, wanted)
	}
	if err != nil {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, api.PinMissedAnnotation, fmt.Sprintf("%.500s", err.Error()))
	} else {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, api.PinnedLabel, "true")
	}
	return err
}

// workloadOf reads the revision's owner, and the workload that has its stamp: for an Argo Rollout with a workloadRef, another.
func (p *Pinner) workloadOf(ctx context.Context, rev *revision.Revision) (owner, holder *workload.Object, err error) {
	ref := metav1.GetControllerOfNoCopy(rev)
	if ref == nil {
		return nil, nil, errUnmanaged
	}
	owner, err = p.fetch(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind), rev.Namespace, ref.Name)
	switch {
	case err != nil:
		return nil, nil, err
	case owner.Metadata.UID != ref.UID:
		return nil, nil, errUnmanaged
	case owner.TemplateFrom() != "":
		holder, err = p.fetch(ctx, schema.FromAPIVersionAndKind("apps/v1", "Deployment"), rev.Namespace, owner.TemplateFrom())
		return owner, holder, err
	}
	return owner, owner, nil
}

// checkOptIn leaves a workload of another shard to that one.
func (p *Pinner) checkOptIn(ctx context.Context, holder *workload.Object) error {
	terms := workload.Terms{Modes: p.Modes}
	if holder.Enrolment(terms) == workload.In || !p.WorkloadSelector.Matches(labels.Set(holder.Metadata.Labels)) {
		return nil
	}
	if p.Modes.Namespace {
		namespace, err := p.Metadata.Resource(api.Namespaces()).Get(ctx, holder.Metadata.Namespace, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading its namespace: %w", err)
		}
		terms.NamespaceEnrolled = workload.Enrols(namespace.Labels)
	}
	if holder.Enrolment(terms) != workload.In {
		return errUnmanaged
	}
	return nil
}

func (p *Pinner) fetch(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*workload.Object, error) {
	i := slices.IndexFunc(p.Kinds, func(k *workload.Kind) bool { return k.Is(kind.Group, kind.Kind) && k.HasRevisions() })
	if i < 0 {
		return nil, errUnmanaged
	}
	// Only the leader has discovered where a custom kind is served.
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	// A list by name would take no further right, but can wait 100 ms for the API server's cache.
	body, err := feed.Request(p.Client.CoreV1().RESTClient().Get(), resource, namespace).Name(name).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil, errUnmanaged
	} else if err != nil {
		return nil, fmt.Errorf("reading its workload: %w", err)
	}
	return p.Kinds[i].Unmarshal(body)
}

// point makes the copies that are missing, if the revision wants a pod, and rewrites the pod's references.
func (p *Pinner) point(ctx context.Context, pod *corev1.Pod, rev *revision.Revision, mayCreate bool) error {
	copies := Copies(rev)
	missed := make([]error, len(copies))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, c := range copies {
		group.Go(func() error {
			if err := p.ensure(ctx, rev, c, mayCreate); err != nil {
				missed[i] = fmt.Errorf("%s: %w", c.Pin.Ref, err)
			}
			return nil
		})
	}
	_ = group.Wait() // Each error is in missed.

	var added []error
	stored := source.References(&rev.Template.Spec)
	for _, r := range source.References(&pod.Spec) {
		i := slices.IndexFunc(copies, func(c Copy) bool { return c.Use.Covers(r) })
		// What another webhook has added to the pod may need keys that the copy lacks.
		inTemplate := slices.ContainsFunc(stored, func(s source.Reference) bool { return s.Use == r.Use && s.Holder == r.Holder })
		switch {
		case i < 0 || missed[i] != nil:
		case inTemplate:
			*r.Field = copies[i].Ref.Name
		default:
			added = append(added, fmt.Errorf("%s: %s consumes it in a way that the pod template does not", copies[i].Pin.Ref, api.Word(r.Holder)))
		}
	}
	return errors.Join(slices.Concat(missed, added)...)
}
