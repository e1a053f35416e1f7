// Command icefork is the Icefork server and its command line. Only serve wires
// the server's parts; every other command calls package client, and knows
// nothing of SQL or of Iceberg's files.
package main
