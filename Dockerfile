FROM python:3.11-slim

RUN useradd --create-home feedline && install -d -o feedline -m 700 /data
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[parquet]' && rm -r /src

USER feedline
ENV FEEDLINE_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["feedline"]
CMD ["serve", "--host", "0.0.0.0"]
