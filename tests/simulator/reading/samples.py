"""Small logs as text, and ways to look at what was read."""

import polars as pl

HEADER = "session,item,time\n"
NOON = 1_396_872_000
"""2014-04-07T12:00:00Z in seconds."""

DIGINETICA = "session_id;user_id;item_id;timeframe;eventdate\n"
RETAILROCKET = """timestamp,visitorid,event,itemid,transactionid
1433221332117,1,view,A,
1433221333117,1,addtocart,X,
1433221334117,1,transaction,Y,4000
1433221335117,1,view,B,
1433321332117,1,view,C,
"""
REES46 = """event_time,event_type,product_id,category_id,category_code,brand,price,user_id,user_session
2019-10-01 00:00:00 UTC,view,A,1,,acme,35.79,5,72d76fde
2019-10-01 00:00:01 UTC,cart,X,1,,acme,35.79,5,72d76fde
2019-10-01 00:00:02 UTC,purchase,Y,1,,acme,35.79,5,72d76fde
2019-10-01 00:00:03 UTC,view,B,1,,acme,35.79,5,72d76fde
2019-10-01 09:00:00 UTC,view,C,1,,acme,35.79,5,72d76fde
"""
OTTO = (
    '{"session":0,"events":[{"aid":"A","ts":1659304800025,"type":"clicks"},'
    '{"aid":"X","ts":1659304801025,"type":"carts"},{"aid":"Y","ts":1659304802025,"type":"orders"},'
    '{"aid":"B","ts":1659304803025,"type":"clicks"},{"aid":"C","ts":1659404800025,"type":"clicks"}]}\n'
    '{"session":1,"events":[]}\n'
)


def good_rows(count, ending="", first=0):
    return "".join(f"s{row // 4},i{row % 7},{NOON + row}{ending}\n" for row in range(first, first + count))


def clicks(count=120):
    """`good_rows` as a frame: sessions of four clicks, a second apart, on seven items."""
    return pl.read_csv((HEADER + good_rows(count)).encode())


def rows_of(frame):
    """What reading such a frame should give."""
    return [(str(session), str(item), time * 1000) for session, item, time in frame.rows()]


def with_times(*times):
    return HEADER + "".join(f's,i{row},"{time}"\n' for row, time in enumerate(times))


def items(log):
    return log.to_frame()["item"].to_list()


def rows(log):
    return log.to_frame().rows()
