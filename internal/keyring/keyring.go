// Package keyring shares the digest key between replicas, through a Secret.
package keyring

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/restamp/restamp/internal/digest"
)

// The key's place in restamp's own namespace. Shards in one namespace share it.
const (
	SecretName = "restamp-key"
	dataKey    = "key"
	// createdKey keeps the key's age on a Secret that was put back.
	createdKey = "restamp.io/created"
)

// The Secret is polled: that takes the right to get one name, and no watch.
const (
	pollInterval  = 10 * time.Second
	retryInterval = time.Second
)

// A Key is the digest key, and when its Secret was first made.
type Key struct {
	*digest.Key
	Created time.Time
}

// A Ring follows the Secret.
type Ring struct {
	secrets corev1client.SecretInterface
	log     *slog.Logger

	current atomic.Pointer[Key]
	loaded  chan struct{}
	changed chan struct{}
	// secret is what to store if the Secret is not there.
	secret []byte
}

// New returns a ring that has no key until it runs.
func New(secrets corev1client.SecretInterface, log *slog.Logger) *Ring {
	secret := make([]byte, digest.KeySize)
	_, _ = rand.Read(secret) // It never fails.
	return &Ring{secrets: secrets, log: log, secret: secret, loaded: make(chan struct{}), changed: make(chan struct{}, 1)}
}

// Key returns the current key, or nil before the first is loaded.
func (r *Ring) Key() *Key { return r.current.Load() }

// Loaded is closed once there is a key.
func (r *Ring) Loaded() <-chan struct{} { return r.loaded }

// Changed tells its one receiver that the key was replaced.
func (r *Ring) Changed() <-chan struct{} { return r.changed }

// Run follows the Secret until ctx ends. If the Secret is deleted meanwhile, it
// puts the same key back, so that every record stays comparable.
func (r *Ring) Run(ctx context.Context) {
	for {
		if err := r.load(ctx); err != nil && ctx.Err() == nil {
			r.log.Error("cannot load the digest key", "secret", SecretName, "error", err)
		}
		wait := pollInterval
		if r.Key() == nil {
			wait = retryInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (r *Ring) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	secret, err := r.getOrCreate(ctx)
	if err != nil {
		return err
	}
	key, err := digest.NewKey(secret.Data[dataKey])
	if err != nil {
		return fmt.Errorf("data.%s: %w; delete the Secret to get a new one", dataKey, err)
	}
	r.secret = secret.Data[dataKey]
	created, err := time.Parse(time.RFC3339, secret.Annotations[createdKey])
	if err != nil {
		created = secret.CreationTimestamp.Time
	}

	switch previous := r.current.Swap(&Key{Key: key, Created: created}); {
	case previous == nil:
		close(r.loaded)
	case previous.ID() != key.ID():
		r.log.Warn("the digest key was replaced", "key", key.ID())
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
	return nil
}

func (r *Ring) getOrCreate(ctx context.Context) (*corev1.Secret, error) {
	secret, err := r.secrets.Get(ctx, SecretName, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	secret = &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: SecretName, Labels: map[string]string{"app.kubernetes.io/name": "restamp"}},
		Data:       map[string][]byte{dataKey: r.secret},
	}
	if key := r.Key(); key != nil {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, createdKey, key.Created.UTC().Format(time.RFC3339))
	}
	secret, err = r.secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return r.secrets.Get(ctx, SecretName, metav1.GetOptions{})
	}
	return secret, err
}
