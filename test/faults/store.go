package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"k8s.io/client-go/kubernetes/scheme"
)

var followed = regexp.MustCompile(`^/registry/(secrets|configmaps|deployments|statefulsets|daemonsets|cronjobs|jobs|pods)/` + appNamespace + `/`)

// follow feeds the ledger from etcd until stop is called. A watch through the API
// server would lose events when that restarts, and has no order across resources.
func follow(ctx context.Context, etcdURL string, l *ledger) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.fail(fmt.Errorf("following etcd: %w", watchStore(ctx, etcdURL, l)))
	}()
	return func() { cancel(); <-done }
}

// watchStore speaks to etcd's JSON gateway, which spares this module its client.
func watchStore(ctx context.Context, etcdURL string, l *ledger) error {
	type keyRange struct {
		Key      []byte `json:"key"`
		End      []byte `json:"range_end"`
		Revision int64  `json:"start_revision"`
	}
	body, err := json.Marshal(map[string]keyRange{"create_request": {[]byte("/registry/"), []byte("/registry0"), 1}})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcdURL+"/v3/watch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()

	for stream := json.NewDecoder(response.Body); ; {
		var message struct {
			Result struct {
				Canceled bool
				Events   []struct {
					KV struct {
						Key, Value []byte
						Revision   int64 `json:"mod_revision,string"`
					}
				}
			}
		}
		if err := stream.Decode(&message); err != nil {
			return err
		}
		if message.Result.Canceled {
			return errors.New("it has ended the watch")
		}
		for _, event := range message.Result.Events {
			if followed.Match(event.KV.Key) && len(event.KV.Value) == 0 {
				l.remove(string(event.KV.Key))
			} else if followed.Match(event.KV.Key) {
				object, _, err := scheme.Codecs.UniversalDeserializer().Decode(event.KV.Value, nil, nil)
				if err != nil {
					return fmt.Errorf("%s: %w", event.KV.Key, err)
				}
				l.enter(event.KV.Revision, object)
			}
		}
	}
}
