package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/cluster"
)

const (
	flatRatio        = 1.2
	residentLimitMB  = 50
	anonymousLimitMB = 20
)

// A variant is one way in which restamp can come to see the unrelated Secrets.
type variant struct{ emptySelector, plainLists bool }

func (v variant) String() string {
	selector, lists := "default", "streamed"
	if v.emptySelector {
		selector = "empty"
	}
	if v.plainLists {
		lists = "plain"
	}
	return selector + " selector, " + lists + " lists"
}

func (v variant) subject(shard string) subject {
	config := restampConfig{shard: shard}
	if v.emptySelector {
		config.values = `configSelector: ""`
	}
	if v.plainLists {
		config.env = []string{"KUBE_FEATURE_WatchListClient=false"}
	}
	return restamp(config)
}

// confirm checks that Secrets were listed as the variant claims, since restamp falls back in silence.
func (v variant) confirm(in *instance) error {
	requests, err := in.requestsSince(time.Time{})
	if err != nil {
		return err
	}
	streamed := slices.ContainsFunc(requests, func(e cluster.AuditEvent) bool {
		return e.Resource == "secrets" && e.Code == http.StatusOK && strings.Contains(e.URI, "sendInitialEvents=true")
	})
	plain := slices.ContainsFunc(requests, func(e cluster.AuditEvent) bool { return e.Resource == "secrets" && e.Verb == "list" })
	if plain != v.plainLists || streamed == v.plainLists {
		return fmt.Errorf("%v: the audit log shows plain lists: %t, streamed lists: %t", v, plain, streamed)
	}
	return nil
}

func unrelatedJob(ctx context.Context, s *session, job *report.Job) error {
	workloads, secrets := s.count(100), s.count(10_000)
	job.Work = fmt.Sprintf("%d workloads, then %d unrelated Secrets of 20 KB, then a restart among them. "+
		"Four configurations of restamp run side by side, each with its own workloads; each peer runs alone. "+
		"Applied Secrets carry the annotation that client-side kubectl apply writes.", workloads, secrets)
	flood := func(applied bool) func(context.Context, *plane) error {
		sources := make([]source, secrets)
		for i := range sources {
			sources[i] = source{kind: secret, name: fmt.Sprint("unrelated-", i), size: 20_000, unlabelled: true, applied: applied}
		}
		return func(ctx context.Context, p *plane) error { return p.createSources(ctx, sources) }
	}

	variants := []variant{{}, {plainLists: true}, {emptySelector: true}, {emptySelector: true, plainLists: true}}
	var shards []subject
	for i, v := range variants {
		shards = append(shards, v.subject(fmt.Sprint("shard-", i)))
	}
	quiet := peakRows(job, ", quiet").charted()
	crowded := peakRows(job, " among the Secrets: "+variants[0].String()).charted()
	for _, applied := range []bool{false, true} {
		s.log.Printf("restamp, Secrets applied: %t", applied)
		if err := s.onPlane(ctx, func(ctx context.Context, p *plane) error {
			peaks, err := p.crowd(ctx, shards, apps("app", workloads), flood(applied))
			if err != nil {
				return err
			}
			for i, v := range variants {
				if err := v.confirm(p.instances[i]); err != nil {
					return err
				}
				rows := crowded
				switch {
				case applied:
					rows = peakRows(job, " among applied Secrets: "+v.String())
				case i > 0:
					rows = peakRows(job, " among the Secrets: "+v.String())
				default:
					quiet.add(report.Restamp, peaks[i].quiet)
				}
				rows.add(report.Restamp, peaks[i].crowded)
				rows.resident.AtMostTimes(flatRatio, peaks[i].quiet.resident, "quiet").AtMost(residentLimitMB)
				rows.anonymous.AtMost(anonymousLimitMB)
			}
			return nil
		}); err != nil {
			return err
		}
	}

	var peers []subject
	if s.Wave.Path != "" {
		peers = append(peers, wave(s.Wave))
	}
	if s.Reloader.Path != "" {
		peers = append(peers, reloader(s.Reloader, report.Reloader),
			reloader(s.Reloader, report.ReloaderSelecting, "--resource-label-selector="+watchLabel))
	}
	for _, peer := range peers {
		s.log.Print(peer.name)
		if err := s.onPlane(ctx, func(ctx context.Context, p *plane) error {
			peaks, err := p.crowd(ctx, []subject{peer}, apps("app", workloads), flood(false))
			if err == nil {
				quiet.add(peer.name, peaks[0].quiet)
				crowded.add(peer.name, peaks[0].crowded)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
