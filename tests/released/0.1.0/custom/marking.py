def is_right(reply, total):
    return reply.strip() == str(total)
