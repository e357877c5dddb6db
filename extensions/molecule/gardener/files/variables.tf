variable "ACCESS_KEY_ID" {
  type = string
}

variable "SECRET_ACCESS_KEY" {
  type = string
}
