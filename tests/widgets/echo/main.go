// Sends back what it is sent: on port 7 or, with an argument, on its standard input.
package main

import (
	"fmt"
	"io"
	"net"
	"os"
)

func main() {
	if len(os.Args) > 1 {
		io.Copy(os.Stdout, os.Stdin)
		return
	}
	listener, err := net.Listen("tcp", ":7")
	if err != nil {
		panic(err)
	}
	fmt.Println("listening")
	for {
		if caller, err := listener.Accept(); err == nil {
			go io.Copy(caller, caller)
		}
	}
}
