// A small reconciler for testing the harness: each Widget gets a ConfigMap that holds its size.
// It is sound, unless -defect plants a bug in it.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

var defect = flag.String("defect", os.Getenv("DEFECT"), "the bug to plant")
var elsewhere = flag.Bool("elsewhere", false, "also write outside the trial's namespace")

type reconciler struct {
	*api
	widgetPath, childPath string
	widgets, children     *cache
	failed                bool
	resyncs               atomic.Int64
	notBefore             time.Time
	hasFound              bool
}

func main() {
	flag.Parse()
	if *defect == "exits" {
		log.Fatal("cannot start: the planted defect")
	}
	if *defect == "polls" {
		// It gives up too, but some of its code runs now and then.
		go func() {
			for range time.Tick(5 * time.Second) {
				log.Println("still here")
			}
		}()
		*defect = "gives-up"
	}
	r := reconciler{api: connect()}
	if *defect == "leaks" {
		log.Println("my token is", r.token)
	}
	r.widgetPath = "/apis/example.test/v1/namespaces/" + r.namespace + "/widgets"
	r.childPath = "/api/v1/namespaces/" + r.namespace + "/configmaps"
	wake := make(chan bool, 1)
	poke := func() {
		select {
		case wake <- true:
		default:
		}
	}
	r.children = r.follow(r.childPath, poke)
	r.widgets = r.follow(r.widgetPath, poke)
	// One timer, so that retries do not multiply.
	retry := time.AfterFunc(time.Hour, poke)
	retry.Stop()
	go func() {
		for range time.Tick(10 * time.Hour) {
			if *defect != "gives-up" && *defect != "remembers" {
				r.resyncs.Add(1)
				poke()
			}
		}
	}()
	for range wake {
		for _, widget := range r.widgets.all() {
			err := r.reconcile(widget)
			if err != nil {
				log.Println("reconciling", text(widget, "metadata", "name"), "failed:", err)
				r.failed = r.failed || !is(err, 409)
			}
			if err != nil && !is(err, 409) && *defect == "by-the-wall-clock" {
				// This one is sound. It waits for a time of day, as for a timestamp to grow old.
				if r.notBefore.IsZero() {
					r.notBefore = time.Now().Round(0).Add(6 * time.Second)
				}
				retry.Reset(time.Until(r.notBefore))
			} else if err != nil && !is(err, 409) && *defect == "naps-by-the-wall-clock" {
				if r.notBefore.IsZero() {
					r.notBefore = time.Now().Round(0).Add(5 * time.Minute)
				}
				retry.Reset(time.Minute)
			} else if err != nil && *defect == "dawdles" {
				retry.Reset(6 * time.Second)
			} else if err != nil && !is(err, 409) && *defect == "naps" {
				retry.Reset(5 * time.Minute)
			} else if is(err, 429) && *defect != "gives-up" {
				retry.Reset(time.Second)
			} else if err != nil && *defect != "gives-up" {
				retry.Reset(100 * time.Millisecond)
			}
		}
	}
}

func is(err error, code int) bool {
	var refused refusal
	return errors.As(err, &refused) && refused.code == code
}

func (r *reconciler) reconcile(widget object) error {
	if *defect == "crashes" && text(widget, "status", "size") != "" {
		log.Fatal("crashing: the planted defect")
	}
	if time.Now().Before(r.notBefore) {
		return errors.New("it is too early to try again")
	}
	if *defect == "clings" && !r.failed {
		if done, err := r.finalize(widget); done {
			return err
		}
	}
	if err := r.ensureChild(widget); err != nil {
		if !slices.Contains([]string{"silent", "gives-up", "dawdles", "naps", "naps-by-the-wall-clock", "by-the-wall-clock"}, *defect) {
			condition := object{"type": "Ready", "status": "False", "reason": "ChildFailed"}
			status := object{"conditions": []any{condition}}
			if *defect != "resets" {
				status["observedGeneration"] = widget["metadata"].(object)["generation"]
			}
			_ = r.report(widget, status)
		}
		return err
	}
	if *elsewhere {
		metadata := object{"name": "kube-public", "labels": object{"widgets": "seen"}}
		_, _ = r.call("PUT", "/api/v1/namespaces/kube-public", object{"metadata": metadata})
		_, _ = r.call("POST", "/api/v1/namespaces/kube-public/configmaps", object{"metadata": metadata})
	}
	status := object{
		"observedGeneration": widget["metadata"].(object)["generation"],
		"size":               widget["spec"].(object)["size"],
		"conditions":         []any{object{"type": "Ready", "status": "True"}},
	}
	if *defect == "restless" && r.failed {
		time.Sleep(20 * time.Millisecond)
		status["checked"] = time.Now().UnixMicro()
	}
	if r.resyncs.Load() > 0 && ((*defect == "lapses" && r.failed) || *defect == "always-lapses") {
		status["conditions"] = []any{object{"type": "Ready", "status": "False"}}
	}
	if *defect == "doubles" && r.failed && r.resyncs.Swap(0) > 0 {
		metadata := object{"generateName": "spare-"}
		_, _ = r.call("POST", r.childPath, object{"metadata": metadata})
	}
	if *defect == "remembers" && r.failed {
		status["lastError"] = "something failed"
	}
	return r.report(widget, status)
}

// finalize keeps a finalizer on a widget until it is deleted. It says whether it wrote.
func (r *reconciler) finalize(widget object) (bool, error) {
	wanted := []any{"example.test/child"}
	if text(widget, "metadata", "deletionTimestamp") != "" {
		wanted = nil
	} else if text(widget, "metadata", "finalizers") != "" {
		return false, nil
	}
	widget["metadata"].(object)["finalizers"] = wanted
	_, err := r.call("PUT", r.widgetPath+"/"+text(widget, "metadata", "name"), widget)
	return true, err
}

func (r *reconciler) report(widget, status object) error {
	if text(widget, "status") == text(status) {
		return nil
	}
	widget["status"] = status
	_, err := r.call("PUT", r.widgetPath+"/"+text(widget, "metadata", "name")+"/status", widget)
	return err
}

func (r *reconciler) ensureChild(widget object) error {
	name, uid := text(widget, "metadata", "name"), text(widget, "metadata", "uid")
	data := object{"size": text(widget, "spec", "size")}
	for _, child := range r.children.all() {
		if text(child, "metadata", "labels", "widget") != name {
			continue
		}
		if text(child, "data", "size") == data["size"] || *defect == "ignores-edits" {
			return nil
		}
		if *defect == "only-grows" && text(child, "data", "size") > data["size"].(string) {
			return nil
		}
		child["data"] = data
		_, err := r.call("PUT", r.childPath+"/"+text(child, "metadata", "name"), child)
		return err
	}
	if *defect == "forgets" && text(widget, "status", "size") != "" {
		return nil
	}
	if *defect == "looks-first" || *defect == "looks-once" {
		// The first is sound. The second takes any error but 404 for a child that is there.
		_, err := r.call("GET", r.childPath+"/"+name, nil)
		r.hasFound = r.hasFound || (*defect == "looks-once" && !is(err, 404))
		if r.hasFound {
			return nil
		} else if !is(err, 404) {
			return err
		}
	}
	owner := object{"apiVersion": "example.test/v1", "kind": "Widget", "name": name, "uid": uid, "controller": true}
	metadata := object{"name": name, "labels": object{"widget": name}, "ownerReferences": []any{owner}}
	if *defect == "random-names" {
		metadata["name"], metadata["generateName"] = "", name+"-"
	}
	_, err := r.call("POST", r.childPath, object{"metadata": metadata, "data": data})
	if is(err, 409) {
		_, err = r.call("GET", r.childPath+"/"+name, nil)
	}
	return err
}
