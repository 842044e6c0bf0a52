package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	admissionregistrationv1client "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// Both objects are polled: that takes the right to get one name, and no watch.
	pollInterval = 10 * time.Second
	bundleKey    = "ca.crt"
)

// An Instance names a Service and its webhook configuration, and gives access to them.
type Instance struct {
	Name, Namespace string
	Client          kubernetes.Interface
}

// SelfManaged issues and renews the certificate, shares it through the Secret
// <name>-certs, and keeps the caBundle of the webhook configuration in step.
// Every replica does all of it: each write is conditional, and the loser of a
// race takes up the winner's result.
func SelfManaged(instance Instance, expiry prometheus.Gauge, log *slog.Logger) *Source {
	m := &manager{
		name:       instance.Name,
		secretName: instance.Name + "-certs",
		host:       instance.Name + "." + instance.Namespace + ".svc",
		secrets:    instance.Client.CoreV1().Secrets(instance.Namespace),
		webhooks:   instance.Client.AdmissionregistrationV1().MutatingWebhookConfigurations(),
		log:        log,
	}
	s := &Source{interval: pollInterval, expiry: expiry, log: log}
	s.refresh = func(ctx context.Context) error {
		pair, err := m.fetch(ctx)
		if pair != nil {
			s.serve(pair)
		}
		return err
	}
	return s
}

type manager struct {
	name, secretName, host string
	secrets                corev1client.SecretInterface
	webhooks               admissionregistrationv1client.MutatingWebhookConfigurationInterface
	log                    *slog.Logger

	// trusted is the leaf whose CA the last poll left in the caBundle.
	trusted *x509.Certificate
	served  *x509.Certificate
}

// fetch returns the certificate to serve, or nil for no change. It holds a new one
// back for one poll, since an API server learns of a caBundle a little after it is written.
func (m *manager) fetch(ctx context.Context) (*tls.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()

	// Read before the Secret, so that publishing an outdated bundle ends in a conflict.
	config, err := m.webhooks.Get(ctx, m.name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the webhook configuration: %w", err)
	}
	keys, err := m.share(ctx, config)
	if err != nil {
		return nil, unlessRace(fmt.Errorf("keeping the Secret %s: %w", m.secretName, err))
	}
	pair, err := tls.X509KeyPair(keys.cert, keys.key)
	if err != nil {
		return nil, err
	}
	written, err := m.publish(ctx, config, keys.bundle)
	if err != nil {
		return nil, unlessRace(fmt.Errorf("writing the caBundle: %w", err))
	}
	if written || !pair.Leaf.Equal(m.trusted) {
		m.trusted = pair.Leaf
		return nil, nil
	}
	m.served = pair.Leaf
	return &pair, nil
}

// share brings the Secret up to date, and returns what it holds.
func (m *manager) share(ctx context.Context, config *admissionv1.MutatingWebhookConfiguration) (keySet, error) {
	secret, err := m.secrets.Get(ctx, m.secretName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if missing {
		secret = &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: m.secretName, Labels: map[string]string{"app.kubernetes.io/name": "restamp"}},
			Type:       corev1.SecretTypeTLS,
		}
	} else if err != nil {
		return keySet{}, err
	}

	known := situation{host: m.host, now: time.Now(), served: m.served}
	for _, entry := range config.Webhooks {
		known.published = append(known.published, decode(entry.ClientConfig.CABundle)...)
	}
	stored := keySet{
		bundle: secret.Data[bundleKey],
		cert:   secret.Data[corev1.TLSCertKey],
		key:    secret.Data[corev1.TLSPrivateKeyKey],
	}
	keys, reason, err := stored.next(known)
	if err != nil || reason == "" {
		return keys, err
	}

	secret.Data = map[string][]byte{
		bundleKey:               keys.bundle,
		corev1.TLSCertKey:       keys.cert,
		corev1.TLSPrivateKeyKey: keys.key,
	}
	if missing {
		_, err = m.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = m.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return keySet{}, err
	}
	m.log.Info("wrote the certificate's Secret", "secret", m.secretName, "reason", reason)
	return keys, nil
}

// publish gives every entry the bundle. It patches, since an update would drop
// the fields that are newer than this build.
func (m *manager) publish(
	ctx context.Context,
	config *admissionv1.MutatingWebhookConfiguration,
	bundle []byte,
) (written bool, err error) {
	change := []jsonpatch.Operation{jsonpatch.NewOperation("replace", "/metadata/resourceVersion", config.ResourceVersion)}
	for i, entry := range config.Webhooks {
		change = append(change, jsonpatch.NewOperation("add", fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i), bundle))
		written = written || !bytes.Equal(entry.ClientConfig.CABundle, bundle)
	}
	if !written {
		return false, nil
	}
	patch, err := json.Marshal(change)
	if err != nil {
		return false, err
	}
	if _, err := m.webhooks.Patch(ctx, m.name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
		return false, err
	}
	m.log.Info("wrote the caBundle", "webhookConfiguration", m.name)
	return true, nil
}

// unlessRace drops the error of a write that another replica made first.
func unlessRace(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
