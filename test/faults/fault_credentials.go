package faults

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/release"
)

const keySecret = "restamp-key"

func (s *site) key(ctx context.Context) (*corev1.Secret, error) {
	return s.cluster.Client.CoreV1().Secrets(ownNamespace).Get(ctx, keySecret, metav1.GetOptions{})
}

func deleteKey(ctx context.Context, e *episode) error {
	before, err := e.key(ctx)
	if err != nil {
		return err
	}
	return e.during(ctx, func() error {
		return e.cluster.Client.CoreV1().Secrets(ownNamespace).Delete(ctx, keySecret, metav1.DeleteOptions{})
	}, func() error {
		return await(ctx, "the key to be put back", func(ctx context.Context) error {
			after, err := e.key(ctx)
			if err == nil && !bytes.Equal(after.Data["key"], before.Data["key"]) {
				return errors.New("it is another")
			}
			return err
		})
	})
}

// replaceKey sends its wave as the first replica takes up the new key. The other may have the old one for seconds more.
func replaceKey(ctx context.Context, e *episode) error {
	key, err := e.key(ctx)
	if err != nil {
		return err
	}
	old, switched := e.ledger.keysInUse(), e.countLogs("the digest key was replaced")
	key.Data["key"] = []byte(rand.Text() + rand.Text())
	if _, err := e.cluster.Client.CoreV1().Secrets(ownNamespace).Update(ctx, key, metav1.UpdateOptions{}); err != nil {
		return err
	}
	if err := switched(ctx, 1); err != nil {
		return err
	}
	defer e.ledger.retire(old)
	return errors.Join(e.bothWaves(ctx, e.apps)(), switched(ctx, replicaCount))
}

// countLogs returns what waits until the replicas have logged the phrase n more times.
func (s *site) countLogs(phrase string) func(ctx context.Context, n int) error {
	count := func() (n int) {
		for _, replica := range s.replicas {
			n += strings.Count(replica.Logs(), phrase)
		}
		return n
	}
	before := count()
	return func(ctx context.Context, n int) error {
		return await(ctx, "the log", func(context.Context) error {
			if got := count() - before; got < n {
				return fmt.Errorf("it has %q %d more times, want %d", phrase, got, n)
			}
			return nil
		})
	}
}

func expireCertificate(ctx context.Context, e *episode) error {
	expired := e.countLogs("the serving certificate expired")
	if err := errors.Join(e.release.IssueCertificate(ctx, -time.Minute), expired(ctx, replicaCount)); err != nil {
		return err
	}
	return e.during(ctx, func() error {
		// Only a new connection looks at the certificate.
		e.release.Disconnect()
		e.release.Reconnect()
		if e.release.Admits(ctx) == nil {
			return errors.New("the API server takes the expired certificate")
		}
		return nil
	}, func() error { return e.release.IssueCertificate(ctx, release.CertificateLife) })
}

func revokeRights(ctx context.Context, e *episode) error {
	client, refused := e.cluster.Client.RbacV1().ClusterRoleBindings(), e.countLogs("missing RBAC; retrying")
	own := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=restamp"}
	bindings, err := client.List(ctx, own)
	if err != nil {
		return err
	}
	return e.during(ctx, func() error {
		err := client.DeleteCollection(ctx, metav1.DeleteOptions{}, own)
		// An open watch would outlive its right.
		e.saboteur.endWatches()
		return errors.Join(err, refused(ctx, 1))
	}, func() error {
		var errs []error
		for _, b := range bindings.Items {
			again := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: b.Name, Labels: b.Labels}, Subjects: b.Subjects, RoleRef: b.RoleRef}
			_, err := client.Create(ctx, again, metav1.CreateOptions{})
			errs = append(errs, err)
		}
		return errors.Join(errs...)
	})
}
