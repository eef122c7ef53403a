// The far end of sandbox/tunnel.py: it carries TCP connections over its standard input and output.
// Its arguments are the addresses that it listens on when it is asked for a port.
package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"time"
)

const (
	listen = iota
	unlisten
	open
	data
	end
)

type header struct {
	Kind     uint8
	ID, Size uint32
}

// A stream queues without bound, so that one slow reader holds up no other connection.
type stream struct {
	sync.Mutex
	queue [][]byte
	wake  chan bool
}

var (
	sending, opening sync.Mutex
	streams          sync.Map
	lastID           uint32 = 1 // ours are odd
)

func send(kind uint8, id uint32, payload []byte) {
	frame, _ := binary.Append(nil, binary.BigEndian, header{kind, id, uint32(len(payload))})
	sending.Lock()
	defer sending.Unlock()
	os.Stdout.Write(append(frame, payload...))
}

func newStream(id uint32) *stream {
	s := &stream{wake: make(chan bool, 1)}
	streams.Store(id, s)
	return s
}

// put queues a chunk. An empty one ends the stream.
func (s *stream) put(chunk []byte) {
	s.Lock()
	s.queue = append(s.queue, chunk)
	s.Unlock()
	select {
	case s.wake <- true:
	default:
	}
}

func (s *stream) drainInto(conn net.Conn) {
	defer conn.Close()
	for range s.wake {
		s.Lock()
		chunks := s.queue
		s.queue = nil
		s.Unlock()
		for _, chunk := range chunks {
			if _, err := conn.Write(chunk); err != nil || len(chunk) == 0 {
				return
			}
		}
	}
}

func carry(id uint32, s *stream, conn net.Conn, err error) {
	if err == nil {
		go s.drainInto(conn)
	}
	for buffer := make([]byte, 1<<16); err == nil; {
		var n int
		if n, err = conn.Read(buffer); n > 0 {
			send(data, id, buffer[:n])
		}
	}
	streams.Delete(id)
	s.put(nil)
	send(end, id, nil)
}

func accept(listener net.Listener, port string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		opening.Lock()
		lastID += 2
		id := lastID
		opening.Unlock()
		s := newStream(id)
		send(open, id, []byte(port))
		go carry(id, s, conn, nil)
	}
}

func main() {
	listeners := map[uint32][]net.Listener{}
	for in := bufio.NewReader(os.Stdin); ; {
		var h header
		if binary.Read(in, binary.BigEndian, &h) != nil {
			return
		}
		payload := make([]byte, h.Size)
		if _, err := io.ReadFull(in, payload); err != nil {
			return
		}
		switch h.Kind {
		case listen:
			port, problem := strconv.Itoa(int(h.ID)), ""
			for _, host := range os.Args[1:] {
				if listener, err := net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
					problem = err.Error()
				} else {
					listeners[h.ID] = append(listeners[h.ID], listener)
					go accept(listener, port)
				}
			}
			send(listen, h.ID, []byte(problem))
		case unlisten:
			for _, listener := range listeners[h.ID] {
				listener.Close()
			}
			delete(listeners, h.ID)
		case open:
			s := newStream(h.ID)
			go func() {
				conn, err := net.DialTimeout("tcp", string(payload), 5*time.Second)
				carry(h.ID, s, conn, err)
			}()
		default:
			if s, ok := streams.Load(h.ID); ok {
				s.(*stream).put(payload)
			}
		}
	}
}
