package pin

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/revision"
	"github.com/restamp/restamp/internal/source"
)

// ensure returns nil once the copy exists.
func (p *Pinner) ensure(ctx context.Context, rev *revision.Revision, c Copy, mayCreate bool) error {
	if !p.Pinning.Allows(c.Ref.Kind) {
		return fmt.Errorf("pinning %s is switched off", c.Ref.Kind.Resource())
	}
	lineage := fingerprint(string(metav1.GetControllerOfNoCopy(rev).UID), c.Pin)
	existing, err := p.Metadata.Resource(c.Ref.Kind.API()).Namespace(c.Ref.Namespace).Get(ctx, c.Ref.Name, metav1.GetOptions{})
	switch {
	case err == nil && (existing.Labels[api.CopyLabel] != lineage || existing.DeletionTimestamp != nil):
		return fmt.Errorf("%s is in the way of its copy", c.Ref.From(c.Ref.Namespace))
	case !apierrors.IsNotFound(err):
		return err
	case !mayCreate:
		return errors.New("it has no copy, and none is made in a dry run or for a revision that wants no pod")
	}

	if err := p.copying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.copying.Release(1)
	data, err := p.content(ctx, c, lineage)
	if err != nil {
		return err
	}
	err = data.CreateCopy(ctx, p.Client, c.Ref.Kind, metav1.ObjectMeta{
		Namespace:   c.Ref.Namespace,
		Name:        c.Ref.Name,
		Labels:      map[string]string{api.CopyLabel: lineage},
		Annotations: map[string]string{api.CopyOfAnnotation: c.Pin.Ref},
		// Kubernetes deletes the copy with its revision, so restamp needs no right to.
		OwnerReferences: []metav1.OwnerReference{{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: rev.Kind, Name: rev.Name, UID: rev.UID}},
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		// A policy's refusal may quote the values, and this ends up on the pod.
		return fmt.Errorf("creating its copy failed: %s", describeRefusal(err))
	}
	return nil
}

func describeRefusal(err error) string {
	switch reason := apierrors.ReasonForError(err); reason {
	case metav1.StatusReasonForbidden:
		return "restamp lacks the right, a quota is full, or a policy forbids it"
	case metav1.StatusReasonUnknown:
		return "the API server did not accept it, or did not answer"
	default:
		return "the API server answered " + string(reason)
	}
}

// content is the live source if that still has the pin's digest, and else another revision's copy of the same pin.
func (p *Pinner) content(ctx context.Context, c Copy, lineage string) (source.Data, error) {
	_, live, err := source.Get(ctx, p.Client, c.Use.Ref)
	if err != nil && !apierrors.IsNotFound(err) {
		return source.Data{}, err
	}
	if key := p.Key(); err == nil && key != nil {
		if content := c.Use.Content(key.Key, c.Use.Ref, live); content.Digest == c.Pin.Digest && content.Lacks == "" {
			return live.Only(c.Use.Selection), nil
		}
	}

	others, err := p.Metadata.Resource(c.Ref.Kind.API()).Namespace(c.Ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: api.CopyLabel + "=" + lineage})
	if err != nil {
		return source.Data{}, err
	}
	for _, other := range others.Items {
		_, kept, err := source.Get(ctx, p.Client, api.Ref{Namespace: other.Namespace, Kind: c.Ref.Kind, Name: other.Name})
		if err == nil && c.Use.Lacks(kept) == "" {
			return kept, nil
		}
	}
	return source.Data{}, errors.New("it has changed since this revision was made, and no copy has the earlier content")
}
