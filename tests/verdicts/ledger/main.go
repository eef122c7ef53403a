// A replicated set of numbers, which ledgers.py looks after: `ledger`, or as a client, `ledger URL`.
//
// The primary sends its whole set to its peers with each write, and acknowledges that if most
// members have taken it. A member takes nothing from a primary of an earlier epoch than its own.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

const file = "/data/state"

type state struct {
	Epoch   int      `json:"epoch"`
	Values  []int    `json:"values"`
	Primary bool     `json:"primary"`
	Peers   []string `json:"peers"`
}

var (
	lock, writing sync.Mutex
	own           = state{Values: []int{}}
	client        = http.Client{Timeout: 400 * time.Millisecond}
)

func current() state {
	lock.Lock()
	defer lock.Unlock()
	return own
}

// take replaces the member's state with what `change` makes of it, unless that is from the past.
func take(epoch int, change func(*state)) bool {
	lock.Lock()
	defer lock.Unlock()
	if epoch < own.Epoch {
		return false
	}
	change(&own)
	own.Epoch = epoch
	saved, _ := json.Marshal(state{Epoch: own.Epoch, Values: own.Values})
	return os.WriteFile(file+".new", saved, 0o644) == nil && os.Rename(file+".new", file) == nil
}

// push returns how many of the peers have taken the set.
func push(now state, peers []string) (count int) {
	body, _ := json.Marshal(state{Epoch: now.Epoch, Values: now.Values})
	answers := make(chan bool)
	for _, peer := range peers {
		go func() {
			reply, err := client.Post("http://"+peer+":8000/follow", "", bytes.NewReader(body))
			answers <- err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
		}()
	}
	for range peers {
		if <-answers {
			count++
		}
	}
	return count
}

func write(r *http.Request, _ state) bool {
	writing.Lock()
	defer writing.Unlock()
	value, _ := strconv.Atoi(r.FormValue("value"))
	now := current()
	if !slices.Contains(now.Values, value) {
		now.Values = append(slices.Clone(now.Values), value)
	}
	stored := now.Primary && take(now.Epoch, func(s *state) { s.Values = now.Values })
	return stored && 2*(1+push(now, now.Peers)) > 1+len(now.Peers)
}

// handOver ends its time as the primary, and succeeds if each of the given peers has its set.
func handOver(_ *http.Request, given state) bool {
	writing.Lock()
	defer writing.Unlock()
	take(current().Epoch, func(s *state) { s.Primary = false })
	return push(current(), given.Peers) == len(given.Peers)
}

func serve(path string, act func(*http.Request, state) bool) {
	http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		var given state
		json.NewDecoder(r.Body).Decode(&given)
		if !act(r, given) {
			w.WriteHeader(http.StatusConflict)
		}
		json.NewEncoder(w).Encode(current())
	})
}

func main() {
	if len(os.Args) > 1 {
		reply, err := (&http.Client{Timeout: 2 * time.Second}).Get(os.Args[1])
		if err != nil || reply.StatusCode != http.StatusOK {
			log.Fatal("refused: ", err)
		}
		io.Copy(os.Stdout, reply.Body)
		return
	}
	if saved, err := os.ReadFile(file); err == nil {
		json.Unmarshal(saved, &own)
	}
	serve("/state", func(*http.Request, state) bool { return true })
	serve("/read", func(*http.Request, state) bool { return current().Primary })
	serve("/write", write)
	serve("/hand-over", handOver)
	serve("/fence", func(_ *http.Request, given state) bool {
		return take(given.Epoch, func(s *state) { s.Primary = false })
	})
	serve("/follow", func(_ *http.Request, given state) bool {
		return take(given.Epoch, func(s *state) { s.Primary, s.Values = false, given.Values })
	})
	serve("/lead", func(_ *http.Request, given state) bool {
		return take(given.Epoch, func(s *state) { *s = given })
	})
	log.Fatal(http.ListenAndServe(":8000", nil))
}
