package webhook

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// terms reads the namespace's label, if that can change what the request comes to.
func (s *stamper) terms(ctx context.Context, r *request) (workload.Terms, error) {
	without := s.Terms
	with := without
	with.NamespaceEnrolled = true
	sameOptIn := func(terms workload.Terms) bool { return r.stored.Enrolment(terms) == r.incoming.Enrolment(terms) }
	switch {
	case !s.NamespaceLabel, r.incoming.SpeaksForItself(s.Modes) && (r.stored == nil || r.stored.SpeaksForItself(s.Modes)):
		return without, nil
	case r.sameTemplate && !r.reapplied && sameOptIn(with) && sameOptIn(without):
		// Whatever the namespace says, the stamp stays as it is.
		if r.fromWatcher || r.stored.Stamp().Record != "" {
			return with, nil
		}
		return without, nil
	}

	name := r.incoming.Metadata.Namespace
	namespace, err := s.Metadata.Resource(api.Namespaces()).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return without, fmt.Errorf("reading the labels of namespace %s: %w", name, err)
	}
	with.NamespaceEnrolled = workload.Enrols(namespace.Labels)
	return with, nil
}
