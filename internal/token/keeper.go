package token

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	dataKey = "token"

	// The Secret is polled: that takes the right to get one name, and no watch.
	pollInterval = 10 * time.Second
	// shortestInterval bounds the requests that callers without the token can cause.
	shortestInterval = time.Second
)

// Config says where the token is.
type Config struct {
	// Instance names the webhook configuration, and Namespace is restamp's own.
	Instance, Namespace string
	// GivenSecret has a token that the installer has put into the webhook configuration.
	// If it is empty, restamp makes the token and writes it there.
	GivenSecret string
}

// SecretName is that of the Secret through which the replicas share the token.
func (c Config) SecretName() string { return cmp.Or(c.GivenSecret, c.Instance+"-token") }

// A Keeper follows the token. Every replica runs one, and the loser of a race takes up the winner's result.
type Keeper struct {
	config Config
	client kubernetes.Interface
	log    *slog.Logger

	accepted atomic.Pointer[accepted]
	// refused wakes Run, since a call without the token may mean that the token or the configuration has changed.
	refused chan struct{}
}

// NewKeeper returns one that accepts no token until it runs.
func NewKeeper(config Config, client kubernetes.Interface, log *slog.Logger) *Keeper {
	return &Keeper{config: config, client: client, log: log, refused: make(chan struct{}, 1)}
}

// Accepts reports whether the call has the token.
func (k *Keeper) Accepts(r *http.Request) bool {
	if a := k.accepted.Load(); a != nil && a.has(of(r.URL.Path), time.Now()) {
		return true
	}
	select {
	case k.refused <- struct{}{}:
	default:
	}
	return false
}

// Ready fails until there is a token.
func (k *Keeper) Ready() error {
	if k.accepted.Load() == nil {
		return errors.New("the webhook's token is not loaded yet")
	}
	return nil
}

// Run follows the token until ctx ends. A failure leaves the last token in service.
func (k *Keeper) Run(ctx context.Context) {
	var reported string
	for {
		switch err := k.refresh(ctx); {
		case err == nil:
			reported = ""
		case ctx.Err() == nil && err.Error() != reported:
			reported = err.Error()
			k.log.Error("cannot refresh the webhook's token", "error", err)
		}
		if !k.pause(ctx) {
			return
		}
	}
}

// pause returns false if ctx has ended.
func (k *Keeper) pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(shortestInterval):
	}
	if k.Ready() != nil {
		return true
	}
	select {
	case <-ctx.Done():
		return false
	case <-k.refused:
	case <-time.After(pollInterval - shortestInterval):
	}
	return true
}

func (k *Keeper) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	current, err := k.load(ctx)
	if err != nil {
		return fmt.Errorf("the Secret %s: %w", k.config.SecretName(), err)
	}
	switch before := k.accepted.Load(); {
	case before == nil:
		k.accepted.Store(&accepted{current: current})
	case before.current != current:
		k.accepted.Store(&accepted{current: current, previous: before.current, since: time.Now()})
		k.log.Info("the webhook's token was replaced")
	}
	if k.config.GivenSecret != "" {
		return nil
	}
	return k.publish(ctx, *k.accepted.Load())
}

// load makes a token if restamp's own Secret is missing. Deleting that Secret therefore replaces the token.
func (k *Keeper) load(ctx context.Context) (token, error) {
	secrets := k.client.CoreV1().Secrets(k.config.Namespace)
	name := k.config.SecretName()
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && k.config.GivenSecret == "" {
		secret, err = secrets.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/name": "restamp"}},
			Data:       map[string][]byte{dataKey: []byte(newToken())},
		}, metav1.CreateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		secret, err = secrets.Get(ctx, name, metav1.GetOptions{})
	}
	if err != nil {
		return "", err
	}
	t, err := parse(string(secret.Data[dataKey]))
	if err != nil {
		return "", fmt.Errorf("data.%s: %w", dataKey, err)
	}
	return t, nil
}
