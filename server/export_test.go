package server

// NewRouter lets the tests outside this package read the route table.
var NewRouter = newRouter
