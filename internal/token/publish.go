package token

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
)

// needsToken is false for the entries that only put back a dropped hash. Their path is the chart's.
func needsToken(entry admissionv1.MutatingWebhook) bool {
	forLostHash := func(c admissionv1.MatchCondition) bool { return c.Name == "lost-its-hash" }
	return !slices.ContainsFunc(entry.MatchConditions, forLostHash)
}

// spreadTime is how long the other replicas may take to learn of a new token.
const spreadTime = pollInterval + pollInterval/2

// publish puts the token into the address of every entry.
// It patches, since an update would drop the fields that are newer than this build.
func (k *Keeper) publish(ctx context.Context, a accepted) error {
	configurations := k.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		config, err := configurations.Get(ctx, k.config.Instance, metav1.GetOptions{})
		if err != nil {
			return err
		}
		changes := a.changesTo(config.Webhooks, time.Now())
		if len(changes) == 0 {
			return nil
		}
		guard := jsonpatch.NewOperation("replace", "/metadata/resourceVersion", config.ResourceVersion)
		patch, _ := json.Marshal(append(changes, guard)) // Strings always encode.
		options := metav1.PatchOptions{FieldManager: api.FieldManager}
		if _, err := configurations.Patch(ctx, config.Name, types.JSONPatchType, patch, options); err != nil {
			return redactedError{err}
		}
		k.log.Info("wrote the webhook's token", "webhookConfiguration", config.Name)
		return nil
	})
	if err != nil {
		return fmt.Errorf("the MutatingWebhookConfiguration %s: %w", k.config.Instance, err)
	}
	return nil
}

func (a accepted) changesTo(entries []admissionv1.MutatingWebhook, now time.Time) (changes []jsonpatch.Operation) {
	for i, entry := range entries {
		field, address := addressOf(entry)
		stillSpreading := now.Sub(a.since) < spreadTime && of(address) == a.previous
		if !needsToken(entry) || of(address) == a.current || stillSpreading {
			continue
		}
		path := fmt.Sprintf("/webhooks/%d/clientConfig/%s", i, field)
		changes = append(changes, jsonpatch.NewOperation("add", path, a.current.in(address)))
	}
	return changes
}

// addressOf returns the entry's path or URL, and the field that has it.
func addressOf(entry admissionv1.MutatingWebhook) (field, address string) {
	if service := entry.ClientConfig.Service; service != nil {
		return "service/path", ptr.Deref(service.Path, "")
	}
	return "url", ptr.Deref(entry.ClientConfig.URL, "")
}

// Lacking names the entries that need the token and have none.
func Lacking(entries []admissionv1.MutatingWebhook) (names []string) {
	for _, entry := range entries {
		if _, address := addressOf(entry); needsToken(entry) && !tokenForm.MatchString(string(of(address))) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// A redactedError leaves tokens out. A policy that refuses a write may quote it.
type redactedError struct{ error }

func (r redactedError) Error() string { return anyToken.ReplaceAllString(r.error.Error(), "TOKEN") }
func (r redactedError) Unwrap() error { return r.error }
