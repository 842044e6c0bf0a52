package cache

import (
	"context"

	"github.com/restamp/restamp/internal/source"
)

// readBeforeConsent digests a source that has yet to consent to the workload's namespace. The write that
// consents can move the time of the data too, and only this digest shows that the data has stayed the same.
//
// It stays in memory, since the tenant must learn nothing of the source. For the same reason an error
// is dropped. Without the digest, the consent counts as a change.
func (r *Resolver) readBeforeConsent(ctx context.Context, s *sourceEntry, use source.Use) {
	home := r.workload.Namespace
	if use.Namespace == home {
		return
	}
	s.requesting.Lock()
	defer s.requesting.Unlock()
	r.cache.mu.Lock()
	wanted := s.meta.Selected && !s.meta.Allows(home) &&
		(s.beforeConsent == nil || s.beforeConsent.Meta.Version != s.meta.Version)
	r.cache.mu.Unlock()
	if !wanted {
		return
	}
	snapshot, err := r.cache.config.Reader.Read(ctx, r.key, use.Ref, []source.Selection{use.Selection})
	if err == nil && !snapshot.Meta.Allows(home) {
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		s.beforeConsent = snapshot
	}
}
