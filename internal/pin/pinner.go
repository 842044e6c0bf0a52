package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// concurrency bounds one pod's requests in flight, and the copies that are in memory for all pods.
const concurrency = 4

// Config is what a Pinner needs.
type Config struct {
	*config.Settings
	Client   kubernetes.Interface
	Metadata metadata.Interface
	Key      func() *keyring.Key
}

// A Pinner points pods at their copies. It keeps nothing between pods.
type Pinner struct {
	Config
	copying *semaphore.Weighted
}

// NewPinner returns one that is safe for concurrent use.
func NewPinner(config Config) *Pinner { return &Pinner{config, semaphore.NewWeighted(concurrency)} }

// Pin edits a pod that is being created. A reference for which there is no right copy stays on the
// live source, as it would without pinning. The pod then says why, and so does the error.
func (p *Pinner) Pin(ctx context.Context, pod *corev1.Pod, dryRun bool) error {
	meta := &pod.ObjectMeta
	if metav1.HasLabel(*meta, api.PinnedLabel) || metav1.HasAnnotation(*meta, api.PinMissedAnnotation) {
		// Another shard has dealt with it.
		return nil
	}
	of, err := p.originOf(ctx, meta)
	if err == nil {
		wantsPod := !of.Idle && ptr.Deref(of.owner.Spec.Replicas, 1) > 0 && of.DeletionTimestamp == nil
		err = p.point(ctx, pod, of, wantsPod && !dryRun)
	}
	switch {
	case err == nil:
		metav1.SetMetaDataLabel(meta, api.PinnedLabel, "true")
	case errors.Is(err, errOtherShard):
	case errors.Is(err, errUnmanaged):
		// Nothing would ever roll it, so it has to get the live config.
		// A template keeps its pins on opting out, since dropping them would restart the pods.
		metav1.SetMetaDataLabel(meta, api.PinnedLabel, "false")
	default:
		metav1.SetMetaDataAnnotation(meta, api.PinMissedAnnotation, fmt.Sprintf("%.500s", err.Error()))
		return err
	}
	return nil
}

// WithoutCopy is the function of that name, with the Pinner's client.
func (p *Pinner) WithoutCopy(ctx context.Context, w *workload.View, undo api.Rollout) ([]string, error) {
	return WithoutCopy(ctx, p.Metadata, w, undo)
}

// ensureAll has an error for each copy, which is nil if that exists.
func (p *Pinner) ensureAll(ctx context.Context, of *origin, copies []Copy, mayCreate bool) []error {
	errs := make([]error, len(copies))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, c := range copies {
		group.Go(func() error {
			if err := p.ensure(ctx, of, c, mayCreate); err != nil {
				errs[i] = fmt.Errorf("%s: %w", c.Pin.Ref, err)
			}
			return nil
		})
	}
	_ = group.Wait() // Each error is in errs.
	return errs
}

// point makes the copies that are missing, if it may, and rewrites the pod's references.
func (p *Pinner) point(ctx context.Context, pod *corev1.Pod, of *origin, mayCreate bool) error {
	copies := Copies(of.Revision)
	missed := p.ensureAll(ctx, of, copies, mayCreate)

	var added []error
	stored := source.References(&of.Template.Spec)
	for _, r := range source.References(&pod.Spec) {
		i := slices.IndexFunc(copies, func(c Copy) bool { return c.Use.Covers(r) })
		// What another webhook has added to the pod may need keys that the copy lacks.
		same := func(s source.Reference) bool { return s.Use == r.Use && s.Holder == r.Holder }
		switch {
		case i < 0 || missed[i] != nil:
		case slices.ContainsFunc(stored, same):
			*r.Field = copies[i].Ref.Name
		default:
			const format = "%s: %s consumes it in a way that the pod template does not"
			added = append(added, fmt.Errorf(format, copies[i].Pin.Ref, api.Word(r.Holder)))
		}
	}
	return errors.Join(slices.Concat(missed, added)...)
}
