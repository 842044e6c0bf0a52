package token

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
)

func TestAcceptsTheOldTokenForAWhile(t *testing.T) {
	old, current, since := newToken(), newToken(), time.Unix(1000, 0)
	rotated := accepted{current: current, previous: old, since: since}
	for name, tc := range map[string]struct {
		accepted accepted
		path     string
		after    time.Duration
		want     bool
	}{
		"the token":                       {rotated, "/" + string(current), time.Hour, true},
		"after another segment":           {rotated, "/mutate/" + string(current), 0, true},
		"the old one":                     {rotated, "/" + string(old), overlap - 1, true},
		"the old one, too late":           {rotated, "/" + string(old), overlap, false},
		"a part of it":                    {rotated, "/" + string(current[:32]), 0, false},
		"none":                            {rotated, "/", 0, false},
		"none, where there is no old one": {accepted{current: current, since: since}, "", 0, false},
	} {
		if got := tc.accepted.has(of(tc.path), since.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}

func TestChangesToTheConfiguration(t *testing.T) {
	old, current, since := newToken(), newToken(), time.Unix(1000, 0)
	service := func(path token) admissionv1.MutatingWebhook {
		reference := &admissionv1.ServiceReference{}
		if path != "" {
			reference.Path = new(string(path))
		}
		return admissionv1.MutatingWebhook{ClientConfig: admissionv1.WebhookClientConfig{Service: reference}}
	}
	url := func(url token) admissionv1.MutatingWebhook {
		return admissionv1.MutatingWebhook{ClientConfig: admissionv1.WebhookClientConfig{URL: new(string(url))}}
	}
	keep := service("/mutate")
	keep.MatchConditions = []admissionv1.MatchCondition{{Name: "lost-its-hash"}}
	for name, tc := range map[string]struct {
		entry admissionv1.MutatingWebhook
		after time.Duration
		want  string
	}{
		"no path":                         {service(""), 0, "service/path=/NEW"},
		"a path":                          {service("/mutate/"), 0, "service/path=/mutate/NEW"},
		"a URL":                           {url("https://example.com:9443"), 0, "url=https://example.com:9443/NEW"},
		"a URL with an unknown token":     {url("https://example.com/a/" + newToken()), 0, "url=https://example.com/a/NEW"},
		"the token":                       {service("/" + current), 0, ""},
		"the old one, as the new spreads": {service("/" + old), spreadTime - 1, ""},
		"the old one, afterwards":         {service("/" + old), spreadTime, "service/path=/NEW"},
		"the entry that needs none":       {keep, 0, ""},
	} {
		var got []string
		a := accepted{current: current, previous: old, since: since}
		for _, change := range a.changesTo([]admissionv1.MutatingWebhook{tc.entry}, since.Add(tc.after)) {
			value, _ := change.Value.(string)
			got = append(got, strings.TrimPrefix(change.Path, "/webhooks/0/clientConfig/")+"="+strings.ReplaceAll(value, string(current), "NEW"))
		}
		if diff := cmp.Diff(tc.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNoErrorHasAToken(t *testing.T) {
	secret := string(newToken())
	_, unreadable := parse(secret + "!")
	for _, err := range []error{unreadable, redactedError{errors.New("the policy refuses /" + secret + " here")}} {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("got %q", err)
		}
	}
}
